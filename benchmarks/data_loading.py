"""Time from a CSV file in the CICIDS2017 layout to rows ready for training, beside pandas.

    python benchmarks/data_loading.py [--rows 28000 2800000] [--repeats 3]

Every figure comes from a fresh process and includes its imports. The large file and its cache
need about 4 GB in the temporary folder.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

FEATURES = 78
# The columns by which the layout is recognised. The others' names make no difference to speed.
NAMED = ["Destination Port", "Flow Duration", "Total Fwd Packets", "Init_Win_bytes_forward"]
CLASSES = {"BENIGN": 0.8, "DoS Hulk": 0.09, "PortScan": 0.06, "DDoS": 0.045, "Bot": 0.005}
BLOCK_ROWS = 100_000

PANDAS = "import pandas; pandas.read_csv({path!r})"
GRADWIRE = """
from gradwire_core.data.prepare import prepare
from gradwire_core.schema.data import DataSettings
figures["table_bytes"] = prepare(DataSettings(path={path!r}), {seed}).features.nbytes
"""
# Not getrusage: its peak survives exec, so it would be this process's where that is higher.
MEASURED = """
figures = dict()
{}
import json, re
status = open("/proc/self/status").read()
print(json.dumps(figures | dict(peak_bytes=1024 * int(re.search(r"VmHWM:(.*)kB", status)[1]))))
"""


def write_flows(path: Path, rows: int) -> None:
    """About 330 bytes a row and a tenth of the rows repeated, as in the real set."""
    random = np.random.default_rng(0)
    names = [*NAMED, *(f"Feature {n}" for n in range(len(NAMED), FEATURES)), "Label"]
    options = pa.csv.WriteOptions(include_header=False, quoting_style="none")
    with path.open("wb") as file:
        file.write(", ".join(names).encode() + b"\n")
        for start in range(0, rows, BLOCK_ROWS):
            count = min(BLOCK_ROWS, rows - start)
            columns = [_column(position, count, random) for position in range(FEATURES)]
            columns.append(random.choice(list(CLASSES), count, p=list(CLASSES.values())))
            order = np.arange(count)
            order[::10] = random.integers(count, size=len(order[::10]))
            pa.csv.write_csv(pa.table(columns, names).take(order), file, options)


def _column(position: int, rows: int, random: np.random.Generator) -> np.ndarray:
    if position % 13 in (1, 4, 6, 9):  # flags
        return (random.random(rows) < 0.1).astype(np.int64)
    values = random.lognormal(7, 3, rows) * (random.random(rows) < 0.72)
    if position % 3:  # counts
        return values.astype(np.int64)
    if position == 15:  # a rate, of flows that may have lasted no time
        values[random.random(rows) < 0.001] = np.inf
    return values.round(5)


def _run(code: str, cache: Path) -> dict[str, float]:
    start = time.perf_counter()
    output = subprocess.check_output(
        [sys.executable, "-c", MEASURED.format(code)],
        env=os.environ | {"GRADWIRE_CACHE": str(cache)},
    )
    return {"seconds": time.perf_counter() - start, **json.loads(output)}


def measure(rows: int = 2_800_000, repeats: int = 3) -> dict[str, Any]:
    """Medians over alternating runs: pandas, a first load, the same again, and a new seed."""
    with tempfile.TemporaryDirectory() as folder:
        path, cache = Path(folder, "flows.csv"), Path(folder, "cache")
        write_flows(path, rows)
        cases = {
            "pandas": PANDAS.format(path=str(path)),
            "first": GRADWIRE.format(path=str(path), seed=0),
            "again": GRADWIRE.format(path=str(path), seed=0),
            "new_seed": GRADWIRE.format(path=str(path), seed=1),
        }
        runs = []
        for _ in range(repeats):
            runs.append({case: _run(code, cache) for case, code in cases.items()})
            shutil.rmtree(cache)
        file_bytes = path.stat().st_size

    def median(case: str, figure: str) -> float:
        return statistics.median(run[case][figure] for run in runs)

    table_bytes = median("first", "table_bytes")
    return {
        "rows": rows,
        "file_bytes": file_bytes,
        "table_bytes": table_bytes,
        "seconds": {case: round(median(case, "seconds"), 2) for case in cases},
        "peak_bytes": {case: median(case, "peak_bytes") for case in cases},
        "time_over_pandas": round(median("first", "seconds") / median("pandas", "seconds"), 2),
        "peak_over_table": round(median("first", "peak_bytes") / table_bytes, 2),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[28_000, 2_800_000])
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    print(json.dumps([measure(rows, arguments.repeats) for rows in arguments.rows], indent=2))


if __name__ == "__main__":
    main()
