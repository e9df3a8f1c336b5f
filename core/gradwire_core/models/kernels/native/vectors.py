"""A numba type for a few SIMD registers' worth of floats.

The compiler's own vectoriser cannot keep a sum in registers across an inner loop, and orders a
reduction as it pleases. Written out, the loops are faster and always add in the same order.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

# Four registers: enough independent sums to hide the latency of a multiply-add.
WIDTH = 64 if binding.get_host_cpu_features().get("avx512f") else 32

_INT = ir.IntType(32)
_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
_ZEROS = ir.Constant(_FLOATS, None)
_SUFFIX = f"v{WIDTH}f32"
_ALIGNMENT = 4
_VECTOR = type("Vector", (types.Type,), {})("Vector")
register_model(type(_VECTOR))(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _repeat(builder: Any, scalar: Any) -> Any:
    empty = ir.Constant(ir.VectorType(scalar.type, WIDTH), None)
    first = builder.insert_element(empty, scalar, _INT(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(_INT, WIDTH), None))


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _locate(context: Any, builder: Any, kind: Any, array: Any, start: Any) -> tuple[Any, Any, Any]:
    """The address of `array[start]`, whether a whole vector fits there, and which lanes do."""
    fields = context.make_array(kind)(context, builder, array)
    address = builder.bitcast(builder.gep(fields.data, [start]), _FLOATS.as_pointer())
    room = builder.sub(builder.extract_value(fields.shape, 0), start)
    lanes = ir.Constant(ir.VectorType(_INT, WIDTH), list(range(WIDTH)))
    inside = builder.icmp_signed("<", lanes, _repeat(builder, builder.trunc(room, _INT)))
    return address, builder.icmp_signed(">=", room, room.type(WIDTH)), inside


def _load(typer: Any, array: Any, start: Any) -> Any:
    """`array[start : start + WIDTH]`, with zeros past the array's end."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, fits, inside = _locate(context, builder, array, *arguments)
        vector = cgutils.alloca_once(builder, _FLOATS)
        with builder.if_else(fits, likely=True) as (whole, part):
            with whole:
                builder.store(builder.load(address, align=_ALIGNMENT), vector)
            with part:
                operands = address, _INT(_ALIGNMENT), inside, _ZEROS
                name = f"llvm.masked.load.{_SUFFIX}.p0"
                builder.store(_call(builder, name, _FLOATS, *operands), vector)
        return builder.load(vector)

    return _VECTOR(array, types.intp), emit


def _store(typer: Any, array: Any, start: Any, vector: Any) -> Any:
    """Set `array[start : start + WIDTH]`, as far as the array goes."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        *place, values = arguments
        address, fits, inside = _locate(context, builder, array, *place)
        with builder.if_else(fits, likely=True) as (whole, part):
            with whole:
                builder.store(values, address, align=_ALIGNMENT)
            with part:
                operands = values, address, _INT(_ALIGNMENT), inside
                _call(builder, f"llvm.masked.store.{_SUFFIX}.p0", ir.VoidType(), *operands)

    return types.void(array, types.intp, _VECTOR), emit


def _operation(signature: Any) -> Callable[[Callable[..., Any]], Any]:
    """Make a function that emits LLVM instructions callable from a loop."""

    def define(emit: Callable[..., Any]) -> Any:
        def declare(typer: Any, *kinds: Any) -> Any:
            def unpack(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
                return emit(builder, *cgutils.unpack_tuple(builder, arguments[0]))

            return signature.return_type(types.StarArgTuple(signature.args)), unpack

        return intrinsic(declare)

    return define


load: Any = intrinsic(_load)
store: Any = intrinsic(_store)
full = _operation(_VECTOR(types.float32))(_repeat)


@_operation(_VECTOR(_VECTOR, _VECTOR))
def add(builder: Any, a: Any, b: Any) -> Any:
    return builder.fadd(a, b)


@_operation(_VECTOR(_VECTOR, _VECTOR))
def subtract(builder: Any, a: Any, b: Any) -> Any:
    return builder.fsub(a, b)


@_operation(_VECTOR(_VECTOR, _VECTOR, _VECTOR))
def add_product(builder: Any, total: Any, a: Any, b: Any) -> Any:
    return _call(builder, f"llvm.fmuladd.{_SUFFIX}", _FLOATS, a, b, total)


@_operation(_VECTOR(_VECTOR, _VECTOR, _VECTOR))
def where_positive(builder: Any, test: Any, then: Any, otherwise: Any) -> Any:
    """NaN counts as positive, as it does in torch's ReLU."""
    return builder.select(builder.fcmp_unordered(">", test, _ZEROS), then, otherwise)


@_operation(_VECTOR(_VECTOR, _VECTOR, _VECTOR, _VECTOR))
def where_beats(builder: Any, new: Any, best: Any, then: Any, otherwise: Any) -> Any:
    """NaN beats everything and a tie does not, as in torch's max-pool."""
    greater, is_nan = builder.fcmp_ordered(">", new, best), builder.fcmp_unordered("uno", new, new)
    return builder.select(builder.or_(greater, is_nan), then, otherwise)


@_operation(types.float32(_VECTOR))
def sum_lanes(builder: Any, vector: Any) -> Any:
    while (half := vector.type.count // 2) > 0:
        lanes = ir.VectorType(_INT, half)
        low, high = (ir.Constant(lanes, list(range(at, at + half))) for at in (0, half))
        vector = builder.fadd(*(builder.shuffle_vector(vector, vector, at) for at in (low, high)))
    return builder.extract_element(vector, _INT(0))
