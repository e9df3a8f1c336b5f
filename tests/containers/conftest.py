"""These tests use whichever Docker engine the `docker` command reaches."""

import os
import secrets
import shutil
import subprocess
from ipaddress import ip_address
from pathlib import Path

import pytest

from gradwire.deploy.docker_engine import count_cores, provide_image
from gradwire.deploy.docker_engine import docker as ask_docker
from gradwire_core.errors import InputError

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def docker():
    try:
        count_cores()
    except InputError:
        pytest.skip("no Docker engine is reachable")
    return ask_docker


@pytest.fixture(scope="session")
def image(docker):
    return provide_image(None)


@pytest.fixture(scope="session")
def address(docker):
    """One of this machine's that is not loopback, and that no other machine can reach."""
    network = docker("network", "create", f"gradwire-test-{secrets.token_hex(4)}")
    gateway = docker("network", "inspect", "--format={{(index .IPAM.Config 0).Gateway}}", network)
    yield str(ip_address(gateway))
    docker("network", "rm", network)


@pytest.fixture
def inventory(docker):
    """What the engine holds. A test must leave it as it found it."""

    def take():
        kinds = [("container", "--all"), ("network",), ("volume",)]
        return [sorted(docker(kind, "ls", "--quiet", *more).split()) for kind, *more in kinds]

    before = take()
    yield take
    assert take() == before


@pytest.fixture
def project(tmp_path):
    """A folder for a Compose file, which does not belong to root even if the tests do."""
    folder = tmp_path / f"gradwire-test-{secrets.token_hex(4)}"
    folder.mkdir()
    if os.getuid() == 0:
        os.chown(folder, 4242, 4242)
    return folder


@pytest.fixture
def clone(project):
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=ROOT, text=True).splitlines():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, project / name)
    return project


@pytest.fixture
def compose(project, inventory):
    """`docker compose` in the project, with no variable of gradwire's but those given."""
    others = {name: text for name, text in os.environ.items() if not name.startswith("GRADWIRE_")}

    def call(*arguments, check=True, **variables):
        done = subprocess.run(
            ["docker", "compose", *arguments],
            cwd=project,
            env=others | {f"GRADWIRE_{name.upper()}": str(v) for name, v in variables.items()},
            capture_output=True,
            text=True,
        )
        assert not (check and done.returncode), done.stderr + call("logs", check=False)
        return done.stdout

    yield call
    call("down", "--volumes", "--timeout=1")
