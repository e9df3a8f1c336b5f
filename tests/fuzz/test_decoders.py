import subprocess
import sys
from pathlib import Path

import pytest

from support import soak

CASES = {"messages": 1000, "tables": 40, "settings": 200, "folders": 20}  # for each sample


@pytest.mark.parametrize(
    ("kind", "cases"), [*CASES.items(), *(soak(kind, 25 * n) for kind, n in CASES.items())]
)
def test_damaged_input_is_read_or_refused_within_caps_on_time_and_memory(tmp_path, kind, cases):
    fuzzer = [sys.executable, Path(__file__).with_name("decoders.py"), kind, str(cases)]
    done = subprocess.run(fuzzer, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, ""), done.stderr
