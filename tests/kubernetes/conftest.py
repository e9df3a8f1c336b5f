import json
import os
import secrets
import shutil
import subprocess
import sys
import sysconfig
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from support import wait_until

TOOLS = ["kube-apiserver", "kube-controller-manager", "etcd", "kubectl", "bwrap"]
TOOLS += ["unshare", "nsenter", "ip", "openssl"]
# When the first process of a PID namespace dies, so does everything in it.
ISOLATED = ["unshare", "--map-root-user", "--net", "--pid", "--kill-child", "--mount-proc"]


class Namespace:
    """A user's shell on a machine that the pods can reach, with this namespace current."""

    address = "10.244.0.1"

    def __init__(self, cluster, home):
        pid, folder = cluster
        name = f"test-{secrets.token_hex(4)}"
        self.home, self.claims = home, folder / name / "claims"
        self._enter = ["nsenter", f"--target={pid}", "--user", "--net", "--preserve-credentials"]
        self._env = os.environ | {
            "PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"],
            "KUBECONFIG": shutil.copy(folder / "kubeconfig", home),
            "KUBECACHEDIR": str(folder / "cache"),
            "no_proxy": "*",
            "NO_PROXY": "*",
        }
        self.sh(f"kubectl create namespace {name}")
        self.sh(f"kubectl label namespace {name} pod-security.kubernetes.io/enforce=restricted")
        self.sh(f"kubectl config set-context --current --namespace={name}")
        wait_until(lambda: self.get("serviceaccounts"))

    @contextmanager
    def started(self, line):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        command = [*self._enter, "sh", "-c", f"exec {line}"]
        with subprocess.Popen(command, cwd=self.home, env=self._env, **pipes) as process:
            try:
                yield process
            finally:
                process.kill()

    def sh(self, line, status=0):
        """What it printed, or its errors where it was to fail."""
        with self.started(line) as process:
            output, errors = process.communicate()
        assert process.returncode == status, errors
        return errors if status else output

    def get(self, kinds):
        return json.loads(self.sh(f"kubectl get {kinds} -o json"))["items"]

    def leftovers(self):
        found = self.sh("kubectl get jobs,pods,secrets,services,configmaps,pvc -o name")
        return found.split()


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    if missing := [tool for tool in TOOLS if not shutil.which(tool)]:
        pytest.skip(f"needs {', '.join(missing)} on the PATH")
    if subprocess.run(
        [*ISOLATED, "bwrap", "--unshare-user", "--bind", "/", "/", "true"]
    ).returncode:
        pytest.skip("needs the right to make user, network and PID namespaces")
    folder = tmp_path_factory.mktemp("cluster")
    command = [*ISOLATED, sys.executable, Path(__file__).with_name("cluster.py")]
    with psutil.Popen(command, cwd=folder, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline(), f"the cluster did not start: see {folder}"
            yield process.pid, folder
        finally:
            process.kill()


@pytest.fixture
def namespace(cluster, tmp_path):
    return Namespace(cluster, tmp_path)
