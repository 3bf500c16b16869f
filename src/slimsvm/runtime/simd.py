"""Sixteen-lane vectors for Numba loops.

LLVM does not vectorise an arg-max by itself, and its prologues cost more than the whole loop on
rows of a few hundred values. These types map straight to LLVM vectors, which it splits to suit
any processor. Offsets count elements of a C-contiguous array, and nothing checks them.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, models, overload, register_model

from slimsvm.runtime.arrays import Floats

LANES = 16
CACHE_LINE = 64
"""In bytes."""
SINGLE_BIAS, SINGLE_FRACTION_BITS = 127, 23
"""The layout of a float32."""
LOG2_E = 1.4426950408889634
LN2_HIGH = 0.693359375
LN2_EXCESS = 2.1219444005469057e-4
"""ln 2 = LN2_HIGH - LN2_EXCESS. The first is short, so that its multiples are exact in float32."""
LEAST_EXPONENT = -40.0
"""`exp_minus` takes any lower argument as this."""
Vector = Any
Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"contract"},
    "no_cfunc_wrapper": True,
    "_nrt": False,
}


def compiled(function: Function) -> Function:
    """Compile a loop that allocates nothing, and so needs no reference counting."""
    return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))


def inner(function: Function) -> Function:
    """As `compiled`, for a function that only compiled code calls: no Python entry is built."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def inline(function: Function) -> Function:
    """As `inner`, for a short function: passing a tuple of arrays would cost more than its body."""
    jit = numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)
    return cast(Function, jit(function))


def exact_compiled(function: Function) -> Function:
    """As `compiled`, with each operation rounded as it is written: none is fused with another."""
    return cast(Function, numba.njit(cache=True, **_OPTIONS | {"fastmath": False})(function))


def exact_inline(function: Function) -> Function:
    """As `inline`, with each operation rounded as it is written."""
    jit = numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS | {"fastmath": False})
    return cast(Function, jit(function))


variable = cast(Callable[[int], int], np.intp)
"""Wraps a constant argument, for which Numba would otherwise compile the callee once more."""


def padded(count: int) -> int:
    """The next multiple of the lane count."""
    return -(-count // LANES) * LANES


def aligned(shape: tuple[int, ...], dtype: type[np.floating]) -> Floats:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = np.dtype(dtype).itemsize * math.prod(shape)
    raw = np.zeros(size + CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(shape)


class _Lanes(types.Type):
    """Numba's type for LANES floats of one width."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(name=f"Lanes({dtype})")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: _Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, LANES))


_INT32 = ir.IntType(32)
_INDICES = ir.VectorType(_INT32, LANES)
_FAST = ("contract", "nsz")


def _element(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """A pointer to array[offset], for a call whose first two arguments are those."""
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.gep(data, [args[1]])


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    vector = context.get_value_type(_Lanes(signature.args[0].dtype))
    return builder.bitcast(_element(context, builder, signature, args), vector.as_pointer())


def _broadcast(context: Any, builder: Any, value: Any, source: Any, lanes: _Lanes) -> Any:
    """A value of type `source` as a vector: a scalar is cast and put in every lane."""
    if isinstance(source, _Lanes):
        return value
    empty = ir.Constant(context.get_value_type(lanes), ir.Undefined)
    first = builder.insert_element(
        empty, context.cast(builder, value, source, lanes.dtype), _INT32(0)
    )
    return builder.shuffle_vector(first, empty, _INDICES([0] * LANES))


def _lanewise(emit: Callable[..., Any], *operands: Any) -> Any:
    """Signature and code of an operation on vectors; scalars take the vectors' element type."""
    lanes = next(operand for operand in operands if isinstance(operand, _Lanes))

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pairs = zip(args, signature.args, strict=True)
        return emit(builder, *(_broadcast(context, builder, *pair, lanes) for pair in pairs))

    return lanes(*operands), codegen


def _operation(definition: Callable[..., Any]) -> Callable[..., Any]:
    """A Numba intrinsic. The definition takes a typing context, which callers do not pass, and
    the arguments' types. It returns a signature and a function that emits the code."""
    return cast(Callable[..., Any], intrinsic(definition))


def _reinterpretation(source: Any, target: Any) -> Callable[..., Any]:
    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(args[0], context.get_value_type(target))

    return _operation(lambda _, value: (target(source), codegen))


bits_of: Callable[[float], int] = _reinterpretation(types.float64, types.int64)
"""The 64 bits of a double, as a signed integer."""
double_of: Callable[[int], float] = _reinterpretation(types.int64, types.float64)
"""The double with these 64 bits."""


@_operation
def fused(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a b + c for scalar doubles, rounded once."""
    double = types.float64
    return double(double, double, double), lambda _, builder, __, args: builder.fma(*args)


@_operation
def load(_: Any, array: Any, offset: Any) -> Any:
    """The vector of LANES elements from a flat offset on."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=4)

    return _Lanes(array.dtype)(array, types.intp), codegen


@_operation
def splat(_: Any, array: Any, offset: Any) -> Any:
    """One element in every lane."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        element = builder.load(_element(context, builder, signature, args))
        return _broadcast(context, builder, element, array.dtype, _Lanes(array.dtype))

    return _Lanes(array.dtype)(array, types.intp), codegen


@_operation
def store(_: Any, array: Any, offset: Any, value: Any) -> Any:
    """Write a vector, or LANES copies of a scalar, from a flat offset on."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> None:
        vector = _broadcast(context, builder, args[2], value, _Lanes(array.dtype))
        builder.store(vector, _address(context, builder, signature, args), align=4)

    return types.void(array, types.intp, value), codegen


def _conversion(dtype: Any) -> Callable[..., Any]:
    lanes = _Lanes(dtype)

    def convert(_: Any, value: Any) -> Any:
        def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            if not isinstance(value, _Lanes) or value == lanes:
                return _broadcast(context, builder, args[0], value, lanes)
            resize = builder.fpext if dtype == types.float64 else builder.fptrunc
            return resize(args[0], context.get_value_type(lanes))

        return lanes(value), codegen

    return _operation(convert)


singles = _conversion(types.float32)
"""A float32 vector from a scalar or from a vector of either width."""
doubles = _conversion(types.float64)
"""A float64 vector from a scalar or from a vector of either width."""


@_operation
def lane_numbers(_: Any) -> Any:
    """The float32 vector 0, 1, ..., LANES - 1."""

    def codegen(*call: Any) -> Any:
        return ir.VectorType(ir.FloatType(), LANES)([float(lane) for lane in range(LANES)])

    return _Lanes(types.float32)(), codegen


def _select(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), then, otherwise)


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return _select(builder, a, b, a, b)


def _smaller(builder: Any, a: Any, b: Any) -> Any:
    return _select(builder, b, a, a, b)


@_operation
def where_greater(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """In each lane, `then` if a > b, else `otherwise`. One argument at least must be a vector."""
    return _lanewise(_select, a, b, then, otherwise)


@_operation
def maximum(_: Any, a: Any, b: Any) -> Any:
    """In each lane, the larger; b if either is NaN."""
    return _lanewise(_larger, a, b)


@_operation
def minimum(_: Any, a: Any, b: Any) -> Any:
    """In each lane, the smaller; b if either is NaN."""
    return _lanewise(_smaller, a, b)


def _reduction(combine: Callable[..., Any]) -> Callable[..., Any]:
    """An operation from a vector to a scalar, which combines halves until one lane is left."""

    def reduce(_: Any, value: Any) -> Any:
        def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            vector = args[0]
            for half in (8, 4, 2, 1):
                indices = ir.VectorType(_INT32, half)
                low, high = (
                    builder.shuffle_vector(vector, vector, indices(list(range(at, at + half))))
                    for at in (0, half)
                )
                vector = combine(builder, low, high)
            return builder.extract_element(vector, _INT32(0))

        return value.dtype(value), codegen

    return _operation(reduce)


largest = _reduction(_larger)
smallest = _reduction(_smaller)
total = _reduction(ir.IRBuilder.fadd)


def _arithmetic(symbol: Any, instruction: str) -> None:
    """Let a Python operator take vectors, or a vector and a scalar."""

    def emit(builder: Any, a: Any, b: Any) -> Any:
        return getattr(builder, instruction)(a, b, flags=_FAST)

    apply = _operation(lambda _, a, b: _lanewise(emit, a, b))

    def resolve(a: Any, b: Any) -> Any:
        def implementation(a: Any, b: Any) -> Any:
            return apply(a, b)

        return implementation if isinstance(a, _Lanes) or isinstance(b, _Lanes) else None

    overload(symbol)(resolve)


_arithmetic(operator.add, "fadd")
_arithmetic(operator.sub, "fsub")
_arithmetic(operator.mul, "fmul")
_arithmetic(operator.truediv, "fdiv")


def _float32_function(name: str) -> Callable[..., Any]:
    def emit(builder: Any, x: Any) -> Any:
        kind = ir.FunctionType(x.type, [x.type])
        symbol = f"llvm.{name}.v{LANES}f32"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, symbol), [x])

    return _operation(lambda _, value: _lanewise(emit, value))


_nearest_integer = _float32_function("rint")
square_root = _float32_function("sqrt")


@_operation
def _power_of_two(_: Any, value: Any) -> Any:
    def emit(builder: Any, x: Any) -> Any:
        biased = builder.add(builder.fptosi(x, _INDICES), _INDICES([SINGLE_BIAS] * LANES))
        bits = builder.shl(biased, _INDICES([SINGLE_FRACTION_BITS] * LANES))
        return builder.bitcast(bits, x.type)

    return _lanewise(emit, value)


@inline
def exp_minus(x: Vector, constant: float) -> Vector:
    """exp(x) - constant for float32 x <= 0, without cancellation near 0 when the constant is 1.

    With x = n ln 2 + r, exp(x) = 2^n + 2^n expm1(r), and |r| <= ln 2 / 2 suits a Taylor series.
    The floor on x keeps slow subnormal numbers out of later products.
    """
    x = maximum(x, LEAST_EXPONENT)
    n = _nearest_integer(x * LOG2_E)
    r = x - n * LN2_HIGH + n * LN2_EXCESS
    series = 1 / 24 + r * (1 / 120 + r * (1 / 720 + r * (1 / 5040)))
    series = r + r * r * (0.5 + r * (1 / 6 + r * series))
    power = _power_of_two(n)
    return power * series + (power - constant)
