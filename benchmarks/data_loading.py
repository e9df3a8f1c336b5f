"""Time from a CSV file in the CICIDS2017 layout to rows ready for training, beside pandas.

    python benchmarks/data_loading.py [--rows 28000 2800000] [--repeats 3] [--detector [MODEL]]

With --detector: `inspect` and `predict`, beside pandas and plain PyTorch.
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
from functools import partial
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
DETECTOR = {
    "inspect": "import gradwire; gradwire.inspect({path!r})",
    "pandas": PANDAS,
    "predict": "import gradwire; gradwire.predict({run!r}, {path!r}, out={out!r}, quiet=True)",
    "pandas_and_torch": """
import json, numpy as np, pandas as pd, safetensors.torch, torch
from gradwire_core import catalog
torch.set_num_threads(1)  # More threads cost it more CPU time.
encoder = json.load(open({run!r} + "/encoder.json"))
fitted, classes = encoder["numbers"], np.array(encoder["classes"])
model = catalog.load(catalog.MODELS, {model!r})(encoder["features"], len(classes)).eval()
model.load_state_dict(safetensors.torch.load_file({run!r} + "/model.safetensors"))
fill, center, scale = (np.float32(fitted[key]) for key in ("fill", "center", "scale"))
x = pd.read_csv({path!r}).rename(columns=str.strip)[fitted["columns"]].to_numpy(np.float32)
x = np.where(np.isfinite(x), x, fill)
x = torch.from_numpy((np.sign(x) * np.log1p(np.abs(x)) - center) * scale)
with torch.inference_mode():
    p = torch.cat([model(batch).softmax(1) for batch in x.split(256)]).numpy()
pd.DataFrame(p).assign(prediction=classes[p.argmax(1)]).to_csv({out!r}, index=False)
""",
}
# Not getrusage: its peak survives exec, so it would be this process's where that is higher.
MEASURED = """
figures = dict()
{}
import json, re, time
figures["cpu_seconds"] = time.process_time()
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


def measure_detector(rows: int, repeats: int, model: str) -> dict[str, Any]:
    import gradwire

    with tempfile.TemporaryDirectory() as folder:
        path, run, out = (Path(folder, name) for name in ("flows.csv", "run", "answers.csv"))
        write_flows(path, 2_000)
        settings = {"data.path": path, "model.name": model, "framework": "centralized"}
        gradwire.run(settings, rounds=1, out=run, quiet=True)
        write_flows(path, rows)
        names = {"path": str(path), "run": str(run), "out": str(out), "model": model}
        runs: dict[str, list[dict[str, float]]] = {case: [] for case in DETECTOR}
        for _ in range(repeats):
            for case, code in DETECTOR.items():
                runs[case].append(_run(code.format(**names), Path(folder, "cache")))
                out.unlink(missing_ok=True)
    return {"rows": rows, "model": model} | {
        case: {name: round(statistics.median(one[name] for one in each), 2) for name in each[0]}
        for case, each in runs.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[28_000, 2_800_000])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--detector", nargs="?", const="nids-cnn", metavar="MODEL")
    arguments = parser.parse_args()
    chosen = partial(measure_detector, model=arguments.detector) if arguments.detector else measure
    print(json.dumps([chosen(rows, arguments.repeats) for rows in arguments.rows], indent=2))


if __name__ == "__main__":
    main()
