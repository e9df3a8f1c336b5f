"""Compile the loops once per machine, and call them.

Importing numba and reading its own cache takes ten times as long as linking a stored object file.
"""

import contextlib
import ctypes
import functools
import hashlib
import os
import struct
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from torch import Tensor

_SOURCE = Path(__file__).with_name("native")
_DIGEST_BYTES = hashlib.sha256().digest_size


def warm_up() -> None:
    """Load every loop, compiling them if this machine never has. Starts no threads."""
    _library()


def run_loop(name: str, *arguments: Tensor | int) -> None:
    """Call a loop of `native` on contiguous tensors of 32-bit numbers, without the GIL.

    The fields of a tuple go in its place, one after another.
    """
    words: list[int] = []
    for argument in arguments:
        if isinstance(argument, Tensor):
            assert argument.is_contiguous()
            # An array as numba holds it: two owners (none), count, item size, data, shape, strides.
            words += 0, 0, argument.numel(), 4, argument.data_ptr(), *argument.shape
            words += [4 * stride for stride in argument.stride()]
        else:
            words.append(argument)
    _function(name)(struct.pack(f"{len(words)}q", *words))


@functools.cache
def _function(name: str) -> Callable[[bytes], None]:
    return ctypes.CFUNCTYPE(None, ctypes.c_char_p)(_library().get_function_address(name))


@functools.cache
def _library() -> Any:
    from llvmlite import binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    host = llvm.get_process_triple(), llvm.get_host_cpu_features().flatten()
    sources = [path.read_bytes() for path in sorted(_SOURCE.glob("*.py"))]
    key = hashlib.sha256(repr((host, llvm.llvm_version_info, sources)).encode()).hexdigest()
    code = _machine_code(f"loops-{key[:16]}.bin")
    machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(jit=True)
    library = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
    library.add_object_file(llvm.ObjectFileRef.from_data(code))
    library.finalize_object()
    return library


def _machine_code(name: str) -> bytes:
    for folder in _cache_folders():
        with contextlib.suppress(OSError):
            stored = (folder / name).read_bytes()
            digest, code = stored[:_DIGEST_BYTES], stored[_DIGEST_BYTES:]
            if hashlib.sha256(code).digest() == digest:
                return code
    code = _compile()
    for folder in _cache_folders():
        with contextlib.suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(hashlib.sha256(code).digest() + code)
            break
    return code


def _compile() -> bytes:
    # Numba's settings would change the code, but not the name that it is stored under.
    environment = {k: v for k, v in os.environ.items() if not k.startswith("NUMBA_")}
    # As a top-level package, so that the compiler need not import torch.
    environment["PYTHONPATH"] = os.pathsep.join([str(_SOURCE.parent), *filter(None, sys.path)])
    command = [sys.executable, "-P", "-m", _SOURCE.name]
    return subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout


def _cache_folders() -> Iterator[Path]:
    """Beside the installation, as Python's own caches are, or else in the user's cache."""
    yield _SOURCE / "__pycache__"
    import platformdirs

    yield Path(os.environ.get("GRADWIRE_CACHE") or platformdirs.user_cache_dir("gradwire"))
