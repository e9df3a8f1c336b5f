"""Write the loops' machine code, for this processor, to standard output."""

import inspect
import sys
from typing import Any

import numba
from llvmlite import binding as llvm

from . import loops


def translate(loop: Any) -> Any:
    """LLVM code for a C function, named as the loop is, that takes a pointer to its arguments."""
    kinds = [loops.NUMBA_TYPES[p.annotation] for p in inspect.signature(loop).parameters.values()]
    # Without reference counts and exceptions, the code needs nothing from numba at run time.
    body = numba.njit(numba.void(*kinds), error_model="numpy", _nrt=False)(loop)

    def call(arguments: Any) -> None:
        body(*arguments[0])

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
    for name in loops.__all__:
        library.link_in(translate(getattr(loops, name)))
    machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(
        llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten(), opt=3, jit=True
    )
    passes = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=1))
    passes.getModulePassManager().run(library, passes)
    sys.stdout.buffer.write(machine.emit_object(library))


if __name__ == "__main__":
    main()
