"""The two types that the kernels add to Numba, and the operations on them.

A `Row` is one neuron's numbers on all the patterns of a block. It is a few vectors, and so stays in the CPU's
registers. `Rows` is a table of them in memory: `rows[neuron]` reads one, and `rows[neuron] = row` writes one.

Each operation is given as its type, and the instructions that it stands for.
"""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from swjax.training.activations import ACTIVATIONS
from swjax.training.batches import scale
from swjax.training.kernel.vectors import FLOAT, GROUP, INT, Vector, call_llvm, sums_of_four, transposed

_ALIGNMENT = 1  # Nothing is assumed of where a row starts.


class Row(types.Type):
    """`width` float32 numbers, in vectors of `lanes`."""

    def __init__(self, width: int, lanes: int) -> None:
        self.width, self.lanes, self.n_vectors = width, lanes, width // lanes
        super().__init__(name=f"Row({width}, {lanes})")


class Rows(types.Type):
    """The address of rows that lie end to end."""

    def __init__(self, row: Row) -> None:
        self.row = row
        super().__init__(name=f"Rows({row})")


@register_model(Row)
class _RowModel(models.PrimitiveModel):
    def __init__(self, manager: Any, row: Row) -> None:
        super().__init__(manager, row, ir.ArrayType(ir.VectorType(FLOAT, row.lanes), row.n_vectors))


@register_model(Rows)
class _RowsModel(models.PrimitiveModel):
    def __init__(self, manager: Any, rows: Rows) -> None:
        super().__init__(manager, rows, FLOAT.as_pointer())


def _vectors_of(builder: ir.IRBuilder, value: ir.Value, row: Row) -> list[Vector]:
    """A row's vectors; or as many that are filled with one number."""
    if isinstance(value.type, ir.ArrayType):
        return [Vector(builder, vector) for vector in cgutils.unpack_tuple(builder, value)]
    return [Vector.filled(builder, value, row.lanes)] * row.n_vectors


def _row_of(builder: ir.IRBuilder, vectors: Sequence[Vector]) -> ir.Value:
    return cgutils.pack_array(builder, [vector.value for vector in vectors])


def _each_vector(builder: ir.IRBuilder, function: Callable[..., Vector], values: Sequence, row: Row) -> ir.Value:
    """Applies a function to rows or numbers, one vector at a time."""
    return _row_of(builder, list(map(function, *(_vectors_of(builder, value, row) for value in values))))


def _addresses(builder: ir.IRBuilder, start: ir.Value, row: Row) -> list[ir.Value]:
    """Where each vector lies, of a row that starts here."""
    first = builder.bitcast(start, ir.VectorType(start.type.pointee, row.lanes).as_pointer())
    return [builder.gep(first, [INT(number)]) for number in range(row.n_vectors)]


def _load(builder: ir.IRBuilder, start: ir.Value, row: Row) -> list[Vector]:
    loaded = [Vector(builder, builder.load(address, align=_ALIGNMENT)) for address in _addresses(builder, start, row)]
    return loaded if start.type.pointee == FLOAT else [vector.astype(Vector.dtype) for vector in loaded]


def _store(builder: ir.IRBuilder, start: ir.Value, vectors: Sequence[Vector], row: Row) -> None:
    for vector, address in zip(vectors, _addresses(builder, start, row), strict=True):
        builder.store(vector.value, address, align=_ALIGNMENT)


# Making rows.


@intrinsic(prefer_literal=True)
def zero_row(_: Any, width: Any, lanes: Any) -> Any:
    """A row of zeros. The other functions take its shape from it."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        return context.get_constant_null(signature.return_type)

    return Row(width.literal_value, lanes.literal_value)(width, lanes), generate


@intrinsic
def width_of(_: Any, row: Row) -> Any:
    return types.int64(row), lambda context, *_: context.get_constant(types.int64, row.width)


@intrinsic
def as_rows(_: Any, numbers: Any, like: Row) -> Any:
    """The float32 numbers at an address, as a table of rows like this one."""
    return Rows(like)(numbers, like), lambda context, builder, signature, values: values[0]


@intrinsic
def scratch_square(_: Any, like: Row) -> Any:
    """Room for as many rows as a row has numbers, which lasts until the calling function returns."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        room = cgutils.alloca_once(builder, ir.VectorType(FLOAT, like.lanes), size=like.width * like.n_vectors)
        return builder.bitcast(room, FLOAT.as_pointer())

    return Rows(like)(like), generate


# Reading and writing.


def _start_of_row(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
    number = context.cast(builder, values[1], signature.args[1], types.int64)
    return builder.gep(values[0], [builder.mul(number, number.type(signature.args[0].row.width))])


@type_callable(operator.getitem)
def _type_of_reading(_: Any) -> Any:
    return lambda rows, number: rows.row if isinstance(rows, Rows) else None


@lower_builtin(operator.getitem, Rows, types.Integer)
def _read(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
    return _row_of(builder, _load(builder, _start_of_row(context, builder, signature, values), signature.return_type))


@type_callable(operator.setitem)
def _type_of_writing(_: Any) -> Any:
    return lambda rows, number, row: types.none if isinstance(rows, Rows) and row == rows.row else None


@lower_builtin(operator.setitem, Rows, types.Integer, Row)
def _write(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
    row = signature.args[2]
    _store(builder, _start_of_row(context, builder, signature, values), _vectors_of(builder, values[2], row), row)
    return context.get_dummy_value()


@intrinsic
def load(_: Any, numbers: Any, start: Any, like: Row) -> Any:
    """The float32 numbers or the bytes from `numbers[start]` on, as a row."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        return _row_of(builder, _load(builder, builder.gep(values[0], [values[1]]), like))

    return like(numbers, types.int64, like), generate


def _lanes_before(builder: ir.IRBuilder, count: ir.Value, row: Row) -> list[ir.Value]:
    """For each vector of a row, which lanes are among the row's first `count`."""
    counts = Vector.filled(builder, builder.trunc(count, INT), row.lanes).value
    firsts = range(0, row.width, row.lanes)
    return [builder.icmp_signed("<", counts.type(list(range(first, first + row.lanes))), counts) for first in firsts]


@intrinsic
def load_short(_: Any, numbers: Any, start: Any, count: Any, like: Row) -> Any:
    """A row of only `count` numbers, from `numbers[start]` on. The rest of it is 0."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        numbers, offset, count, _ = values
        kind, start = ir.VectorType(FLOAT, like.lanes), builder.gep(numbers, [offset])
        vectors = [
            call_llvm(builder, f"masked.load.v{like.lanes}f32.p0", kind, address, INT(_ALIGNMENT), mask, kind(None))
            for address, mask in zip(_addresses(builder, start, like), _lanes_before(builder, count, like), strict=True)
        ]
        return cgutils.pack_array(builder, vectors)

    return like(numbers, types.int64, types.int64, like), generate


@intrinsic
def cut_short(_: Any, row: Row, count: Any) -> Any:
    """The row with 0 after its first `count` numbers."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        pairs = zip(_lanes_before(builder, values[1], row), _vectors_of(builder, values[0], row), strict=True)
        return _row_of(builder, [Vector(builder, mask).where(vector, vector.like(0)) for mask, vector in pairs])

    return row(row, types.int64), generate


@intrinsic
def prefetch(_: Any, numbers: Any, start: Any) -> Any:
    """Asks for `numbers[start]` to be brought into the cache. Any address is safe."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
        address = builder.bitcast(builder.gep(values[0], [values[1]]), cgutils.voidptr_t)
        to_read, into_second_level, as_data = INT(0), INT(2), INT(1)
        call_llvm(builder, "prefetch.p0", ir.VoidType(), address, to_read, into_second_level, as_data)

    return types.void(numbers, types.int64), generate


@intrinsic
def store_transposed(_: Any, numbers: Any, start: Any, stride: Any, square: Rows) -> Any:
    """Writes the columns of a square of one-vector rows: from `numbers[start]` on, `stride` apart."""
    row = square.row

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
        numbers, start, stride, square = values
        vectors = [_load(builder, builder.gep(square, [INT(n * row.width)]), row)[0] for n in range(row.width)]
        for n, column in enumerate(transposed(vectors)):
            offset = builder.add(start, builder.mul(stride, stride.type(n)))
            _store(builder, builder.gep(numbers, [offset]), [column], row)

    return types.void(numbers, types.int64, types.int64, square), generate


# Arithmetic.


def _define_operator(symbols: Sequence[Callable[..., Any]]) -> None:
    """Lets an operator take two rows, or a float32 number and a row."""

    def type_of(_: Any) -> Any:
        return lambda left, right: right if isinstance(right, Row) and left in (right, types.float32) else None

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        return _each_vector(builder, symbols[0], values, signature.return_type)

    for symbol in symbols:
        type_callable(symbol)(type_of)
        lower_builtin(symbol, Row, Row)(generate)
        lower_builtin(symbol, types.float32, Row)(generate)


_define_operator([operator.add, operator.iadd])
_define_operator([operator.sub])
_define_operator([operator.mul, operator.imul])


@intrinsic
def store_dot_products(_: Any, numbers: Any, start: Any, row: Row, four_rows: Any) -> Any:
    """Writes the dot products of a row with each of four others, from `numbers[start]` on."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
        numbers, start, first, others = values

        def dot_product_by_lane(other: ir.Value) -> Vector:
            products = map(operator.mul, _vectors_of(builder, first, row), _vectors_of(builder, other, row))
            return functools.reduce(operator.add, products)

        sums = sums_of_four([dot_product_by_lane(other) for other in cgutils.unpack_tuple(builder, others)])
        _store(builder, builder.gep(numbers, [start]), [sums], Row(GROUP, GROUP))

    return types.void(numbers, types.int64, row, four_rows), generate


@intrinsic
def total_of(_: Any, row: Row) -> Any:
    """The sum of a row's numbers."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        by_lane = functools.reduce(operator.add, _vectors_of(builder, values[0], row))
        return builder.extract_element(sums_of_four([by_lane] * GROUP).value, INT(0))

    return types.float32(row), generate


def _one_of(functions: Sequence[Callable[..., Any]]) -> Any:
    """An operation `(number, row)` that applies the function with that number to the row."""

    @intrinsic
    def apply(_: Any, number: Any, row: Row) -> Any:
        def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
            result, end = cgutils.alloca_once_value(builder, values[1]), builder.append_basic_block()
            switch = builder.switch(values[0], end)
            for case, function in enumerate(functions):
                builder.position_at_end(builder.append_basic_block())
                switch.add_case(case, builder.block)
                builder.store(_each_vector(builder, function, values[1:], row), result)
                builder.branch(end)
            builder.position_at_end(end)
            return builder.load(result)

        return row(types.int64, row), generate

    return apply


# An activation's number is its place in the table.
activate = _one_of([activation.function for activation in ACTIVATIONS.values()])
slope = _one_of([activation.slope for activation in ACTIVATIONS.values()])


@intrinsic
def scaled(_: Any, row: Row, offset: Row, factor: Row, correction: Row, limit: Row) -> Any:
    """A row of inputs as the network sees them."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        return _each_vector(builder, scale, values, row)

    return row(row, row, row, row, row), generate
