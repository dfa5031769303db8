"""The LLVM code for the functions and operators of `vectors.py`.

Each has a rule that gives the type of its result, or None for arguments that it does not take, and
a function that emits its instructions. Importing this module registers them with Numba.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from lidartools.kernels import vectors

Function = Callable[..., Any]
_I32 = ir.IntType(32)

#: Each operator's instruction for integers, and for floats. Only unsigned lanes may be shifted.
_ARITHMETIC = {
    operator.add: ("add", "fadd"),
    operator.sub: ("sub", "fsub"),
    operator.mul: ("mul", "fmul"),
    operator.truediv: ("", "fdiv"),
    operator.and_: ("and_", ""),
    operator.or_: ("or_", ""),
    operator.rshift: ("lshr", ""),
    operator.xor: ("xor", ""),
}
_COMPARISONS = {
    operator.eq: "==",
    operator.ne: "!=",
    operator.lt: "<",
    operator.le: "<=",
    operator.gt: ">",
    operator.ge: ">=",
}


class Vector(types.Type):
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        self.is_float = isinstance(dtype, types.Float)
        super().__init__(f"Vector({dtype}, {lanes})")


@register_model(Vector)
class _InRegisters(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        lane = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(lane, kind.lanes))


class _Call:
    """One call in a kernel, as it is being compiled."""

    def __init__(self, context: Any, builder: Any, signature: Any, values: Any) -> None:
        self.context, self.builder, self.values = context, builder, values
        self.kinds, self.result = signature.args, signature.return_type

    def vector(self, number: int, kind: Vector) -> Any:
        """An argument as a vector. A number is converted, and fills every lane."""
        value, own = self.values[number], self.kinds[number]
        if isinstance(own, Vector):
            return value
        return self.joined([self.context.cast(self.builder, value, own, kind.dtype)] * kind.lanes)

    def joined(self, lanes: list[Any]) -> Any:
        vector = ir.VectorType(lanes[0].type, len(lanes))(None)
        if all(lane is lanes[0] for lane in lanes):
            first = self.builder.insert_element(vector, lanes[0], _I32(0))
            return self.builder.shuffle_vector(first, first, ir.VectorType(_I32, len(lanes))(None))
        for number, lane in enumerate(lanes):
            vector = self.builder.insert_element(vector, lane, _I32(number))
        return vector

    def some(self, vector: Any, lanes: range) -> Any:
        return self.builder.shuffle_vector(
            vector, vector, ir.VectorType(_I32, len(lanes))([*lanes])
        )

    def address(self, of: Any = None) -> Any:
        """Of the item that the first two arguments name, as a pointer to the LLVM type `of`."""
        array = self.context.make_array(self.kinds[0])(self.context, self.builder, self.values[0])
        start = self.context.cast(self.builder, self.values[1], self.kinds[1], types.intp)
        item = self.builder.gep(array.data, [start])
        return item if of is None else self.builder.bitcast(item, of.as_pointer())

    def intrinsic(self, name: str, result: Any, *arguments: Any) -> Any:
        module = self.builder.module
        kind = ir.FunctionType(result, [argument.type for argument in arguments])
        function = module.globals.get(name) or ir.Function(module, kind, name)
        return self.builder.call(function, arguments)


def _define(function: Function, rule: Function, emit: Function, *forms: tuple[Any, ...]) -> None:
    """`forms` are the kinds of arguments for which this is the function's code."""
    type_callable(function)(lambda context: rule)
    for form in forms or [(types.VarArg(types.Any),)]:
        lower_builtin(function, *form)(lambda *compiling: emit(_Call(*compiling)))


def _common(left: Any, right: Any) -> Vector | None:
    """The type of two like vectors, or of a vector beside a number."""
    for one, other in ((left, right), (right, left)):
        if isinstance(one, Vector) and (one == other or isinstance(other, types.Number)):
            return one
    return None


def _mask(left: Any, right: Any) -> Vector | None:
    kind = _common(left, right)
    return Vector(types.boolean, kind.lanes) if kind is not None else None


def _sized(dtype: Any, lanes: Any) -> Vector | None:
    is_constant = isinstance(lanes, types.IntegerLiteral)
    return Vector(types.unliteral(dtype), lanes.literal_value) if is_constant else None


def _columns(vector: Any, width: Any) -> Any:
    if not isinstance(width, types.IntegerLiteral):
        return None
    return types.UniTuple(
        Vector(vector.dtype, vector.lanes // width.literal_value), width.literal_value
    )


def _calculate(instructions: tuple[str, str], call: _Call) -> Any:
    instruction = getattr(call.builder, instructions[call.result.is_float])
    return instruction(call.vector(0, call.result), call.vector(1, call.result))


def _compare(sign: str, call: _Call) -> Any:
    kind: Any = _common(*call.kinds)
    builder = call.builder
    if kind.is_float:
        compare = builder.fcmp_unordered if sign == "!=" else builder.fcmp_ordered
    else:
        compare = builder.icmp_signed if kind.dtype.signed else builder.icmp_unsigned
    return compare(sign, call.vector(0, kind), call.vector(1, kind))


def _of_floats(name: str, call: _Call) -> Any:
    (vector,), kind = call.values, call.result
    return call.intrinsic(f"llvm.{name}.v{kind.lanes}f{kind.dtype.bitwidth}", vector.type, vector)


def _load(call: _Call) -> Any:
    kind = call.context.get_value_type(call.result)
    return call.builder.load(call.address(kind), align=1)


def _store(call: _Call) -> None:
    vector = call.values[2]
    call.builder.store(vector, call.address(vector.type), align=1)


def _prefetch(call: _Call) -> None:
    to_read, every_level, data = _I32(0), _I32(3), _I32(1)
    address = call.address(ir.IntType(8))
    call.intrinsic("llvm.prefetch.p0", ir.VoidType(), address, to_read, every_level, data)


def _cast(call: _Call) -> Any:
    old, new, builder = call.kinds[0], call.result, call.builder
    vector, kind = call.values[0], call.context.get_value_type(call.result)
    if old == new:
        return vector
    if old.is_float and not new.is_float:
        return builder.fptosi(vector, kind)
    if new.dtype.bitwidth < getattr(old.dtype, "bitwidth", 1):
        return (builder.fptrunc if new.is_float else builder.trunc)(vector, kind)
    return (builder.fpext if new.is_float else builder.zext)(vector, kind)


def _where(call: _Call) -> Any:
    chosen, other = call.vector(1, call.result), call.vector(2, call.result)
    return call.builder.select(call.values[0], chosen, other)


def _bits(call: _Call) -> Any:
    packed = call.builder.bitcast(call.values[0], ir.IntType(call.kinds[0].lanes))
    return call.builder.zext(packed, ir.IntType(64))


def _lowest_bit(call: _Call) -> Any:
    return call.builder.cttz(call.values[0], ir.IntType(1)(True))


def _reinterpret(call: _Call) -> Any:
    return call.builder.bitcast(call.values[0], call.context.get_value_type(call.result))


def _count(call: _Call) -> Any:
    return call.builder.ctpop(_bits(call))


def _lane(call: _Call) -> Any:
    return call.builder.extract_element(*call.values)


def _shuffle(call: _Call) -> Any:
    """LLVM makes one instruction of this, once it finds that the order is constant."""
    (vector, order), builder = call.values, call.builder
    places = (builder.extract_value(order, lane) for lane in range(call.result.lanes))
    return call.joined([builder.extract_element(vector, place) for place in places])


def _split(call: _Call) -> Any:
    vector, width = call.values[0], len(call.result)
    columns = [call.some(vector, range(first, vector.type.count, width)) for first in range(width)]
    return call.context.make_tuple(call.builder, call.result, columns)


def _look_up(call: _Call) -> Any:
    places, builder = call.values[2], call.builder
    if "+avx512f" in call.context.codegen().magic_tuple()[2]:
        return _look_up_in_registers(call)
    table = call.address()
    each = (builder.extract_element(places, _I32(lane)) for lane in range(call.result.lanes))
    return call.joined([builder.load(builder.gep(table, [place])) for place in each])


def _look_up_in_registers(call: _Call) -> Any:
    """With AVX-512 the table fits two registers, and one instruction picks 16 entries from both."""
    places, builder, half = call.values[2], call.builder, ir.VectorType(ir.FloatType(), 16)
    low, high = (builder.load(builder.gep(call.address(half), [_I32(n)]), align=1) for n in (0, 1))
    entries = []
    for first in range(0, call.result.lanes, 16):
        some = call.some(places, range(first, first + 16))
        found = call.intrinsic("llvm.x86.avx512.vpermi2var.ps.512", half, low, some, high)
        entries += [builder.extract_element(found, _I32(lane)) for lane in range(16)]
    return call.joined(entries)


def _one_lane(vector: Any, lane: Any) -> Any:
    return vector.dtype if isinstance(vector, Vector) else None


def _floats(vector: Any) -> Vector | None:
    return vector if isinstance(vector, Vector) and vector.is_float else None


_PAIRS = (Vector, Vector), (Vector, types.Number), (types.Number, Vector)
for _operator, _instructions in _ARITHMETIC.items():
    _define(_operator, _common, partial(_calculate, _instructions), *_PAIRS)
for _operator, _sign in _COMPARISONS.items():
    _define(_operator, _mask, partial(_compare, _sign), *_PAIRS)
_define(operator.getitem, _one_lane, _lane, (Vector, types.Integer))
_define(abs, _floats, partial(_of_floats, "fabs"), (Vector,))
_define(vectors.sqrt, _floats, partial(_of_floats, "sqrt"))
_define(vectors.floor, _floats, partial(_of_floats, "floor"))
_define(vectors.load, lambda array, start, lanes: _sized(array.dtype, lanes), _load)
_define(vectors.store, lambda array, start, vector: types.none, _store)
_define(vectors.prefetch, lambda array, start: types.none, _prefetch)
_define(vectors.full, _sized, lambda call: call.vector(0, call.result))
_define(vectors.cast, lambda vector, dtype: Vector(dtype.dtype, vector.lanes), _cast)
_define(vectors.where, lambda mask, chosen, other: _common(chosen, other), _where)
_define(vectors.bits, lambda mask: types.uint64, _bits)
_define(vectors.from_bits, lambda word: Vector(types.boolean, 64), _reinterpret)
_define(vectors.lowest_bit, lambda word: types.int64, _lowest_bit)
_define(vectors.reinterpret, lambda vector, dtype: Vector(dtype.dtype, vector.lanes), _reinterpret)
_define(vectors.split, _columns, _split)
_define(vectors.count, lambda mask: types.int64, _count)
_define(vectors.shuffle, lambda vector, order: Vector(vector.dtype, len(order)), _shuffle)
_define(vectors.look_up, lambda table, start, at: Vector(types.float32, at.lanes), _look_up)
