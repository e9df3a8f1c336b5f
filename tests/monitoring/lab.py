"""Commands beside a real Prometheus, in namespaces where `orchestrator` is this machine."""

import json
import shutil
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import urlencode

import pytest

from support import GRADWIRE, wait_until

DEPLOY = Path(__file__).parents[2] / "deploy"
CONFIGURATION = DEPLOY / "prometheus/prometheus.yml"
HOST = "192.0.2.1"  # not loopback, so that participants which dial from it count as reachable
PROMETHEUS = "http://127.0.0.1:9090"
NAMESPACES = ["unshare", "--net", "--mount", "--map-root-user"]
SETUP = f"""
ip link set lo up && ip address add {HOST}/32 dev lo && mount --bind hosts /etc/hosts &&
echo ready && exec cat
"""


def require(*tools):
    if missing := [tool for tool in tools if not shutil.which(tool)]:
        pytest.skip(f"needs {', '.join(missing)}")


class Lab:
    def __init__(self, folder, holder, cleanup):
        self.folder, self._cleanup = folder, cleanup
        self._inside = ["nsenter", f"--target={holder.pid}", "--user", "--net", "--mount"]
        self._inside += ["--preserve-credentials", f"--wd={folder}"]

    def start(self, *command, **options):
        process = subprocess.Popen([*self._inside, *map(str, command)], **options)
        self._cleanup.enter_context(process)
        self._cleanup.callback(process.kill)
        return process

    def gradwire(self, *arguments):
        return self.start(*GRADWIRE, *arguments)

    def get(self, url):
        """The body, or nothing if the request fails."""
        curl = [*self._inside, "curl", "--silent", "--fail", "--noproxy", "*", url]
        return subprocess.run(curl, capture_output=True, text=True).stdout

    def ask(self, endpoint, **parameters):
        answer = self.get(f"{PROMETHEUS}/api/v1/{endpoint}?{urlencode(parameters)}")
        assert answer, f"Prometheus refused {parameters}"
        return json.loads(answer)["data"]

    def last(self, expression, *labels):
        """The last values of a metric, by those labels. Each must come from one series only."""
        series = self.ask("query", query=f"last_over_time({expression}[1h])")["result"]
        values = {tuple(map(s["metric"].get, labels)): float(s["value"][1]) for s in series}
        assert len(values) == len(series), f"{expression} would be summed twice"
        return values


@contextmanager
def open_lab(folder):
    require("prometheus", "promtool", "unshare", "nsenter", "ip", "curl")
    (folder / "hosts").write_text(f"127.0.0.1 localhost\n{HOST} orchestrator\n")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        subprocess.Popen([*NAMESPACES, "sh", "-c", SETUP], cwd=folder, **pipes) as holder,
        ExitStack() as cleanup,
    ):
        if not holder.stdout.readline():
            pytest.skip("needs the right to make network and mount namespaces")
        lab = Lab(folder, holder, cleanup)
        lab.start(
            "prometheus",
            f"--config.file={CONFIGURATION}",
            f"--storage.tsdb.path={folder / 'prometheus'}",
            "--log.level=error",
        )
        wait_until(lambda: lab.get(f"{PROMETHEUS}/-/ready"))
        yield lab
