"""Asking things of Docker, through its own client, which knows the user's contexts and logins."""

import subprocess
import sys

from gradwire.deploy.image import DEFAULT_IMAGE, DOCKERFILE, checkout
from gradwire_core.errors import InputError


def docker(*arguments: str, problem: str = "Docker refused") -> str:
    try:
        done = subprocess.run(["docker", *arguments], capture_output=True, text=True)
    except FileNotFoundError:
        raise InputError("--on docker needs Docker, and there is no `docker` command") from None
    if done.returncode:
        raise InputError(f"{problem}: {done.stderr.strip()[-2000:]}")
    return done.stdout.strip()


def count_cores() -> int:
    docker("version", problem="no Docker engine answers")  # `info` may succeed without one
    return int(docker("info", "--format={{.NCPU}}"))


def provide_image(chosen: str | None) -> str:
    """The chosen image, pulled if need be. Otherwise one of the code that is running."""
    if chosen:
        if not _exists(chosen):
            docker("pull", "--", chosen, problem=f"--image: {chosen} is not here, nor to be pulled")
        return chosen
    if sources := checkout():
        if not _exists(DEFAULT_IMAGE):
            print(f"Building {DEFAULT_IMAGE}, which takes minutes the first time", file=sys.stderr)
        recipe = [f"--file={sources / DOCKERFILE}", f"--tag={DEFAULT_IMAGE}", str(sources)]
        docker("build", "--quiet", "--force-rm", *recipe, problem="the image could not be built")
    elif not _exists(DEFAULT_IMAGE):
        raise InputError(
            f"there is no image {DEFAULT_IMAGE}: pass --image, or in a clone of this version run "
            f"`docker build --file {DOCKERFILE} --tag {DEFAULT_IMAGE} .`"
        )
    return DEFAULT_IMAGE


def _exists(image: str) -> bool:
    try:
        return bool(docker("image", "inspect", "--format={{.Id}}", "--", image))
    except InputError:
        return False
