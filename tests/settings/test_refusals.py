import subprocess
import sys

import pytest
import torch

from support import command


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "nodez=3"], "nearest is nodes"),
        (["run", "rounds=-1"], "rounds=-1"),
        (["run", "data.path=absent.csv"], "absent.csv"),
        (["run", "data.path=flows.csv", "data.label=kinds"], "kinds"),
        (["run", "data.rows=100", "nodes=500"], "nodes"),
        (["run", "framework=split", "model.cut=conv7"], "choose one of projection"),
        (["compare", "topology.kind=random", "topology.degree=8"], "topology.degree"),
        (["compare", "framework=split"], "use `run`"),
        (["run", f"device=cuda:{torch.cuda.device_count()}"], "CUDA"),
    ],
)
def test_bad_input_is_one_message_and_leaves_nothing(tmp_path, arguments, message):
    (tmp_path / "flows.csv").write_text(
        "a,kind\n" + "".join(f"{n % 7},{n % 2}\n" for n in range(50))
    )
    done = command(*arguments, "--out", "out", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    [line] = done.stderr.splitlines()
    assert message in line
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("verb", ["run", "compare"])
def test_a_finished_run_is_never_overwritten(train, verb):
    folder = train(rounds=1).folder

    def contents():
        return {path: path.read_bytes() for path in folder.rglob("*.*")}

    before = contents()
    done = command(verb, "--out", folder)
    assert done.returncode == 2
    assert "choose another --out" in done.stderr
    assert contents() == before


def test_a_bad_setting_is_refused_before_anything_heavy_is_imported():
    arguments = [sys.executable, "-X", "importtime", "-m", "gradwire", "run", "nodez=3"]
    lines = subprocess.run(arguments, capture_output=True, text=True).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "pydantic" in imported
    assert not imported & {"torch", "pandas", "grpc", "numba", "networkx"}
