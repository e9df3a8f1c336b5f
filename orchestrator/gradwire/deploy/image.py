"""The one image that every role runs in."""

from importlib.metadata import version

DEFAULT_IMAGE = f"gradwire:{version('gradwire')}"
