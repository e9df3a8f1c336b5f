"""`export`: a testbed or a trained model, as the contents of a file."""

from collections.abc import Callable
from importlib.util import find_spec
from pkgutil import resolve_name
from typing import Any, Literal, overload

from gradwire.detector.saved import Files, RunLike, SavedModel
from gradwire.settings.layers import Argument, Layers
from gradwire_core.errors import InputError

# Each takes the user's settings, of which there may be none, and the name of an image.
TESTBEDS = {
    "compose": "gradwire.deploy.compose:export",
    "kubernetes": "gradwire.deploy.kubernetes:export",
}


@overload
def export(
    kind: Literal["onnx"], run: RunLike, /, *, model: str | None = None, allow_plugins: Files = ()
) -> bytes: ...


@overload
def export(
    kind: Literal["compose", "kubernetes"],
    /,
    *arguments: Argument,
    image: str | None = None,
    **settings: Any,
) -> str: ...


def export(kind: str, /, *arguments: Any, **options: Any) -> str | bytes:
    """A testbed takes the arguments of `run`, and its text holds no secret. `onnx` takes a run."""
    if kind == "onnx":
        return _onnx(*arguments, **options)
    if kind not in TESTBEDS:
        raise InputError(f"export makes one of {', '.join(TESTBEDS)}, onnx, not {kind}")
    render: Callable[[Layers, str | None], str] = resolve_name(TESTBEDS[kind])
    image = options.pop("image", None)
    return render(Layers.parse([*arguments, options]), image)


def _onnx(run: RunLike, model: str | None = None, allow_plugins: Files = ()) -> bytes:
    saved = SavedModel.find(run, model, allow_plugins)
    if not (find_spec("onnx") and find_spec("onnxscript")):
        raise InputError("export onnx needs an extra: pip install 'gradwire[onnx]'")
    from gradwire.detector import onnx_file

    return onnx_file.build(saved)
