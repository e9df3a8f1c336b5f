"""Write the loops' machine code, for this processor, to standard output."""

import inspect
import sys
from typing import Any

import numba
from llvmlite import binding as llvm

from . import pooling, sparse, thin, winograd
from .kinds import numba_type

LOOPS = (
    pooling.pool,
    pooling.unpool,
    sparse.pooled_backward,
    sparse.thin_pooled_backward,
    thin.thin_forward,
    thin.thin_backward,
    winograd.to_tiles,
    winograd.from_tiles,
)


def translate(loop: Any) -> Any:
    """LLVM code for a C function, named as the loop is, that takes a pointer to its arguments."""
    kinds = [numba_type(p.annotation) for p in inspect.signature(loop).parameters.values()]

    def call(arguments: Any) -> None:
        loop(*arguments[0])

    signature = numba.void(numba.types.CPointer(numba.types.Tuple(kinds)))
    entry = numba.cfunc(signature, _nrt=False)(call)
    module = llvm.parse_assembly(entry.inspect_llvm())
    for symbol in [*module.functions, *module.global_variables]:
        if symbol.name == entry.native_name:
            symbol.name = loop.__name__
        elif not symbol.is_declaration:
            symbol.linkage = "internal"
    return module


def main() -> None:
    library = llvm.parse_assembly("")
    for loop in LOOPS:
        library.link_in(translate(loop))
    machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(
        llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten(), opt=3, jit=True
    )
    passes = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=1))
    passes.getModulePassManager().run(library, passes)
    needed = {f.name for f in library.functions if f.is_declaration and "llvm." not in f.name}
    if needed:  # Calling one would crash, since numba is not there to supply it.
        sys.exit(f"The loops depend on numba's run-time functions: {sorted(needed)}")
    sys.stdout.buffer.write(machine.emit_object(library))


if __name__ == "__main__":
    main()
