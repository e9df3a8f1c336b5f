"""A cluster, through the user's kubectl."""

import json
import shutil
import subprocess

from gradwire.deploy.manifests import Manifest
from gradwire_core.errors import InputError, RunError


class Kubectl:
    """It keeps to the context that was current at first, whatever the user switches to later."""

    def __init__(self) -> None:
        if not shutil.which("kubectl"):
            raise InputError("--on kubernetes needs kubectl on the PATH")
        self._options = ["--request-timeout=30s"]
        try:
            [current] = json.loads(self.run("config", "view", "--minify", "-o=json"))["contexts"]
            namespace = current["context"].get("namespace", "default")
            self._options += [f"--context={current['name']}", f"--namespace={namespace}"]
            self.run("get", "--raw=/version")
        except RunError as error:
            raise InputError(f"--on kubernetes needs a cluster. {error}") from None

    def run(self, verb: str, *arguments: str, stdin: str = "") -> str:
        done = subprocess.run(
            ["kubectl", verb, *self._options, *arguments],
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
        if done.returncode:
            raise RunError(f"kubectl {verb} failed: {last_line(done.stderr)}")
        return done.stdout

    def get(self, kind: str, selector: str) -> list[Manifest]:
        return list(json.loads(self.run("get", kind, selector, "-o=json"))["items"])

    def create(self, *manifests: Manifest) -> None:
        """Through stdin, and not by `apply`, which would copy a Secret into an annotation."""
        self.run("create", "-f", "-", stdin="\n".join(map(json.dumps, manifests)))


def last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2]
