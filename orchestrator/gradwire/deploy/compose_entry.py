"""The start of Compose's orchestrator container, which ends by becoming `gradwire serve`.

A Compose file cannot ask who is running it. So this starts as root, and takes on the identity of
whoever owns the project's folder: the results are then theirs, and their private data is readable.
"""

import os
import posixpath
import shlex
import sys
from collections.abc import Mapping
from pathlib import Path

from gradwire.deploy.confinement import check_fits_image
from gradwire.deploy.image import USER
from gradwire.settings.layers import Layers
from gradwire.trust.keys import KEYS_FILE, NODE_TOKEN, SERVER_TOKEN, Keys
from gradwire_core.errors import InputError
from gradwire_core.experiment import Experiment
from gradwire_core.schema.machine import LimitSettings

STANDING = Experiment(framework="splitfed")  # it needs every container of the root file
DATA = "/data"
KEYS = Path("/keys")


def standing_arguments(variables: Mapping[str, str]) -> list[str]:
    """A variable that is unset or empty overrides nothing."""
    data = variables.get("GRADWIRE_DATA")
    chosen = {
        "framework": variables.get("GRADWIRE_FRAMEWORK"),
        "topology.kind": variables.get("GRADWIRE_GRAPH"),
        "data.path": data and posixpath.normpath(f"{DATA}/{data}"),
    }
    experiment = variables.get("GRADWIRE_EXPERIMENT") or f"framework={STANDING.framework}"
    if experiment.startswith(("/", "..")):
        raise InputError(
            "GRADWIRE_EXPERIMENT takes a relative path within the Compose file's folder: "
            f"copy {experiment} there, or use `gradwire export compose`"
        )
    try:
        others = shlex.split(variables.get("GRADWIRE_SETTINGS", ""))
    except ValueError as error:
        raise InputError(f"GRADWIRE_SETTINGS cannot be read: {error}") from None
    arguments = [experiment, *(f"{key}={value}" for key, value in chosen.items() if value), *others]
    if not variables.get("GRADWIRE_EDGE"):
        _check_fits_standing(Layers.parse(arguments).with_nodes_from_data().experiment())
    return arguments


def _check_fits_standing(experiment: Experiment) -> None:
    """Or `serve` would wait for nodes that never come, or ignore the limits."""
    check_fits_image(experiment)
    has_more = experiment.limits != LimitSettings() or experiment.plugins(of_participants=True)
    if experiment.node_count > STANDING.nodes or has_more:
        raise InputError(
            f"this testbed has {STANDING.nodes} nodes, no limits and no plug-ins: "
            "`gradwire export compose` writes one for any experiment"
        )


def _hand_out_tokens() -> None:
    Keys.kept_in(KEYS)
    for token in (NODE_TOKEN, SERVER_TOKEN):
        os.chown(KEYS / token, USER, USER)


def _become_owner() -> None:
    project, runs = Path().stat(), Path("runs")
    made_by_docker = [runs] if runs.stat().st_uid == 0 else []
    for path in (*made_by_docker, KEYS / KEYS_FILE, Path(os.environ["GRADWIRE_CACHE"])):
        os.chown(path, project.st_uid, project.st_gid)
    os.setgroups([])
    os.setgid(project.st_gid)
    os.setuid(project.st_uid)


def main() -> None:
    try:
        _hand_out_tokens()
        _become_owner()
        arguments = sys.argv[1:] or standing_arguments(os.environ)
    except InputError as error:
        print(f"gradwire: {error}", file=sys.stderr)
        sys.exit(2)
    options = ["--no-servers", f"--keys={KEYS}", "--metrics=0.0.0.0:9470"]
    if address := os.environ.get("GRADWIRE_EDGE"):
        options.append(f"--advertise={address}")
        print(f"For the token file: docker compose cp orchestrator:{KEYS / NODE_TOKEN} token")
    if run := os.environ.get("GRADWIRE_RESUME"):
        options += ["--resume", f"--out={run}"]
    os.execvp("gradwire", ["gradwire", "serve", *options, *arguments])


if __name__ == "__main__":
    main()
