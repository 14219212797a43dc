"""`Vector`: one of the CPU's vectors of float32 numbers, in a kernel that is being compiled.

Arithmetic on it writes the instructions that will do that arithmetic. It acts enough like an array that the functions
which JAX traces, such as the activations, also compile into the kernel. LLVM fits the instructions to any CPU.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils

from swjax.training.sigmoid import quick_tanh

FLOAT, INT = ir.FloatType(), ir.IntType(32)
# CPUs move numbers most quickly inside groups of four lanes, or as whole groups.
GROUP = 4
_MAY_FUSE = ("contract",)  # A product and a sum may become one instruction.


def _arithmetic(instruction: str, reflected: bool = False) -> Any:
    def operate(self: "Vector", other: Any) -> "Vector":
        operands = self.value, self.like(other).value
        emit = getattr(self.builder, instruction)
        return Vector(self.builder, emit(*(operands[::-1] if reflected else operands), flags=_MAY_FUSE))

    return operate


def _comparison(symbol: str) -> Any:
    def compare(self: "Vector", other: Any) -> "Vector":
        return Vector(self.builder, self.builder.fcmp_ordered(symbol, self.value, self.like(other).value))

    return compare


class Vector:
    """An LLVM `value`, and the `builder` that writes further instructions."""

    dtype = np.float32

    def __init__(self, builder: ir.IRBuilder, value: ir.Value) -> None:
        self.builder, self.value = builder, value

    @classmethod
    def filled(cls, builder: ir.IRBuilder, number: ir.Value, lanes: int) -> "Vector":
        """One number in every lane."""
        first = cls(builder, builder.insert_element(ir.VectorType(number.type, lanes)(None), number, INT(0)))
        return first.shuffled(first, [0] * lanes)

    @property
    def lanes(self) -> int:
        return self.value.type.count

    def like(self, other: Any) -> "Vector":
        """Another vector as it is, or a constant in every lane."""
        return other if isinstance(other, Vector) else Vector(self.builder, self.value.type([other] * self.lanes))

    def shuffled(self, other: "Vector", lanes: Sequence[int]) -> "Vector":
        """The given lanes of this vector and the other, laid end to end."""
        numbers = ir.VectorType(INT, len(lanes))(list(lanes))
        return Vector(self.builder, self.builder.shuffle_vector(self.value, other.value, numbers))

    # What an array offers.

    __add__, __radd__ = _arithmetic("fadd"), _arithmetic("fadd", reflected=True)
    __sub__, __rsub__ = _arithmetic("fsub"), _arithmetic("fsub", reflected=True)
    __mul__, __rmul__ = _arithmetic("fmul"), _arithmetic("fmul", reflected=True)
    __truediv__, __rtruediv__ = _arithmetic("fdiv"), _arithmetic("fdiv", reflected=True)
    __lt__, __le__, __gt__ = _comparison("<"), _comparison("<="), _comparison(">")

    def __neg__(self) -> "Vector":
        return Vector(self.builder, self.builder.fneg(self.value))

    def __abs__(self) -> "Vector":
        return self._through("fabs")

    def __lshift__(self, bits: int) -> "Vector":
        return Vector(self.builder, self.builder.shl(self.value, self.like(bits).value))

    def astype(self, _: type) -> "Vector":
        """Truth values or bytes, as float32."""
        return Vector(self.builder, self.builder.uitofp(self.value, ir.VectorType(FLOAT, self.lanes)))

    def view(self, dtype: type) -> "Vector":
        """The same bits, as int32 or float32."""
        element = INT if dtype is np.int32 else FLOAT
        return Vector(self.builder, self.builder.bitcast(self.value, ir.VectorType(element, self.lanes)))

    # What an array's namespace offers: `xp.round(vector)` is `vector.round()`.

    def __array_namespace__(self) -> type["Vector"]:
        return Vector

    def where(self, if_true: Any, if_false: "Vector") -> "Vector":
        return Vector(self.builder, self.builder.select(self.value, if_false.like(if_true).value, if_false.value))

    def clip(self, low: Any, high: Any) -> "Vector":
        """NaN stays NaN."""
        raised = (self.like(low) > self).where(low, self)
        return (self.like(high) < raised).where(high, raised)

    def isnan(self) -> "Vector":
        return Vector(self.builder, self.builder.fcmp_unordered("uno", self.value, self.value))

    def ones_like(self) -> "Vector":
        return self.like(1)

    def round(self) -> "Vector":
        return self._through("rint")

    def tanh(self) -> "Vector":
        return quick_tanh(self)

    def _through(self, name: str) -> "Vector":
        """One of LLVM's own functions of this vector."""
        return Vector(self.builder, call_llvm(self.builder, f"{name}.v{self.lanes}f32", self.value.type, self.value))


def call_llvm(builder: ir.IRBuilder, name: str, result_type: ir.Type, *arguments: ir.Value) -> ir.Value:
    """Calls one of the functions that LLVM has for every CPU."""
    signature = ir.FunctionType(result_type, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}"), arguments)


def sums_of_four(vectors: Sequence[Vector]) -> Vector:
    """The sum of each of four vectors' lanes, in four lanes. Together they take far fewer additions than apart."""
    a, b, c, d = vectors

    def add_halves(first: Vector, second: Vector) -> Vector:
        low, high = _interleaved(first, second, unit=1, span=GROUP)
        return low + high

    sums = add_halves(add_halves(a, c), add_halves(b, d))
    while sums.lanes > GROUP:
        half = sums.lanes // 2
        sums = sums.shuffled(sums, range(half)) + sums.shuffled(sums, range(half, 2 * half))
    return sums


def transposed(square: Sequence[Vector]) -> list[Vector]:
    """The columns of as many vectors as each has lanes. It turns each block of four by four, and then the blocks."""
    lanes = len(square)
    blocks = [_turned(square[first : first + GROUP], unit=1, span=GROUP) for first in range(0, lanes, GROUP)]
    by_place = [_turned(vectors, unit=GROUP, span=lanes) for vectors in zip(*blocks, strict=True)]
    return [vector for vectors in zip(*by_place, strict=True) for vector in vectors]


def _turned(vectors: Sequence[Vector], unit: int, span: int) -> Sequence[Vector]:
    """Transposes the units within each span. Interleaving the first half with the second, again and again, does so."""
    half = len(vectors) // 2
    for _ in range(half.bit_length()):
        pairs = zip(vectors[:half], vectors[half:], strict=True)
        vectors = [vector for pair in pairs for vector in _interleaved(*pair, unit, span)]
    return vectors


def _interleaved(first: Vector, second: Vector, unit: int, span: int) -> tuple[Vector, Vector]:
    """Alternates between the two vectors' units of lanes: those of the lower half of each span, and of the upper."""
    lanes = np.arange(2 * first.lanes).reshape(2, -1, 2, span // unit // 2, unit)  # [vector, span, half, unit, lane]
    low, high = (order.ravel().tolist() for order in lanes.transpose(2, 1, 3, 0, 4))
    return first.shuffled(second, low), first.shuffled(second, high)
