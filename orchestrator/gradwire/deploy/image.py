"""The one image that every role runs in."""

from importlib.metadata import version
from pathlib import Path

DEFAULT_IMAGE = f"gradwire:{version('gradwire')}"
USER = 10001
DOCKERFILE = "deploy/Dockerfile"


def checkout() -> Path | None:
    """The sources that this gradwire runs from, unless it was installed without them."""
    root = Path(__file__).parents[3]
    return root if (root / DOCKERFILE).is_file() else None
