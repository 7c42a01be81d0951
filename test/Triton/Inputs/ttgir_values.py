"""Values of TTGIR as whole tensors, and the ops that touch no memory.

An element whose contents are undefined is poison. It spreads to all that is computed
from it, and is a hazard only where it would have an effect.
"""

import re
from dataclasses import dataclass
from functools import cache, reduce

import numpy as np
from ttgir_read import Unsupported


class Hazard(Exception):
    """On a GPU the kernel could hang, fault or give an undefined result."""


# bf16 and fp8 are held as the f32 of the same value, and a pointer as an address.
_DTYPES = {
    "i1": np.bool_,
    "i8": np.int8,
    "i16": np.int16,
    "i32": np.int32,
    "i64": np.int64,
    "f16": np.float16,
    "f32": np.float32,
    "f64": np.float64,
    "bf16": np.float32,
    "f8E4M3FN": np.float32,
    "f8E5M2": np.float32,
}
_BITS = {"bf16": np.uint16, "f8E4M3FN": np.uint8, "f8E5M2": np.uint8}
# Cases of the attributes `inputPrecision` and `rounding`.
_TF32 = _TOWARD_ZERO = 0


def get_dtype(kind):
    if kind.startswith("*"):
        return np.dtype(np.int64)
    if kind not in _DTYPES:
        raise Unsupported(f"the type {kind}")
    return np.dtype(_DTYPES[kind])


def get_stored_dtype(kind):
    return np.dtype(_BITS.get(kind) or get_dtype(kind))


@cache
def _list_fp8(kind):
    """The value of each byte."""
    if kind == "f8E5M2":
        return (np.arange(256, dtype=np.uint16) << 8).view(np.float16).astype("f4")
    exponent, fraction = np.divmod(np.arange(127), 8)
    finite = (fraction + 8 * (exponent > 0)) * 2.0 ** (np.maximum(exponent, 1) - 10)
    return np.concatenate([finite, [np.nan], -finite, [np.nan]]).astype(np.float32)


def decode(bits, kind):
    """The numbers that an array in memory stands for."""
    if kind == "bf16":
        return np.asarray(bits.astype(np.uint32) << 16).view(np.float32)
    return _list_fp8(kind)[bits] if kind in _BITS else bits


def encode(numbers, kind):
    """Numbers as memory holds them. Ties go to even, and fp8 saturates."""
    numbers = np.asarray(numbers).astype(get_dtype(kind), copy=False)
    if kind == "bf16":
        bits = numbers.view(np.uint32).astype(np.uint64)
        bits = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16
    elif kind in _BITS:
        steps = _list_fp8(kind)[:128]
        steps = steps[np.isfinite(steps)]
        middles = (steps[:-1] + steps[1:]) / 2
        down, up = (
            np.searchsorted(middles, abs(numbers), s) for s in ("left", "right")
        )
        bits = np.where(down % 2, up, down) | np.signbit(numbers) << 7
    else:
        return numbers
    nan = np.iinfo(_BITS[kind]).max >> 1
    return np.where(np.isnan(numbers), nan, bits).astype(_BITS[kind])


_CAUSES = [None]


@cache
def _intern(cause):
    _CAUSES.append(cause)
    return np.uint32(len(_CAUSES) - 1)


def taint(op, cause, where=True):
    """Poison that remembers its origin. Zero is no poison."""
    return _intern(f"{cause} (`{op}`)") * np.asarray(where)


def join(*poisons):
    return reduce(np.maximum, poisons)


@dataclass
class Value:
    kind: str
    data: np.ndarray
    poison: np.ndarray
    # The asynchronous dot that writes the value, until a wait hands the value on.
    flight: object = None

    def rearrange(self, move):
        return Value(self.kind, move(self.data), move(self.poison))

    def require(self, use, where=True):
        """The data, which must be defined wherever it is used."""
        if worst := np.max(self.poison * where):
            raise Hazard(f"{use} depends on {_CAUSES[worst]}")
        return self.data


def make_value(kind, numbers, poison=0):
    data = np.asarray(decode(encode(numbers, kind), kind))
    return Value(kind, data, np.broadcast_to(np.asarray(poison, np.uint32), data.shape))


def make_undefined(op, cause):
    return make_value(op.kind, np.zeros(op.shape), taint(op, cause))


def _unsigned(data):
    return data.view(f"u{data.itemsize}")


def _signed(data):
    return -data.astype(np.int8) if data.dtype == bool else data


def _on_unsigned(function):
    return lambda *operands: function(*map(_unsigned, operands))


def _in_f64(function):
    """NumPy's vector and scalar loops may differ in the last bit of an f32."""
    return lambda *operands: function(*(x.astype(np.float64) for x in operands))


def _identity(data):
    return data


_DIVISIONS = {
    "arith.divsi": lambda a, b: (a - np.fmod(a, b)) // b,
    "arith.ceildivsi": lambda a, b: -(-a // b),
    "arith.remsi": np.fmod,
    "arith.divui": _on_unsigned(np.floor_divide),
    "arith.remui": _on_unsigned(np.remainder),
}
_ELEMENTWISE = {
    **_DIVISIONS,
    "arith.addi": np.add,
    "arith.subi": np.subtract,
    "arith.muli": np.multiply,
    "arith.maxsi": np.maximum,
    "arith.minsi": np.minimum,
    "arith.maxui": _on_unsigned(np.maximum),
    "arith.minui": _on_unsigned(np.minimum),
    "arith.andi": np.bitwise_and,
    "arith.ori": np.bitwise_or,
    "arith.xori": np.bitwise_xor,
    "arith.shli": np.left_shift,
    "arith.shrsi": np.right_shift,
    "arith.shrui": _on_unsigned(np.right_shift),
    "arith.addf": np.add,
    "arith.subf": np.subtract,
    "arith.mulf": np.multiply,
    "arith.divf": np.divide,
    "arith.negf": np.negative,
    "arith.maxnumf": np.fmax,
    "arith.minnumf": np.fmin,
    "arith.maximumf": np.maximum,
    "arith.minimumf": np.minimum,
    "arith.extf": _identity,
    "arith.truncf": _identity,
    "arith.fptosi": _identity,
    "arith.extsi": _signed,
    "arith.sitofp": _signed,
    "arith.extui": _unsigned,
    "arith.uitofp": _unsigned,
    "math.absf": np.abs,
    "math.absi": np.abs,
    "math.exp": _in_f64(np.exp),
    "math.exp2": _in_f64(np.exp2),
    "math.log": _in_f64(np.log),
    "math.log2": _in_f64(np.log2),
    "math.sqrt": np.sqrt,
    "math.rsqrt": _in_f64(lambda x: 1 / np.sqrt(x)),
    "ttg.convert_layout": _identity,
    "amdg.in_thread_transpose": _identity,
}
_ORDERS = [np.less, np.less_equal, np.greater, np.greater_equal]
_INTEGER_TESTS = [np.equal, np.not_equal, *_ORDERS, *map(_on_unsigned, _ORDERS)]
# The outcomes for which each predicate holds; `?` is a comparison with NaN.
_FLOAT_TESTS = ["", "=", ">", ">=", "<", "<=", "<>", "<=>"]
_FLOAT_TESTS += [f"{outcomes}?" for outcomes in _FLOAT_TESTS[1:7]] + ["?", "<=>?"]


def _apply(op, function, *operands):
    data = function(*(value.data for value in operands))
    return make_value(op.kind, data, join(*(value.poison for value in operands)))


def _elementwise(op, *operands):
    result = _apply(op, _ELEMENTWISE[op.name], *operands)
    if op.name in _DIVISIONS:
        by_zero = taint(op, "a division by zero", operands[1].data == 0)
        result.poison = join(result.poison, by_zero)
    if op.name in ("arith.andi", "arith.ori") and op.kind == "i1":
        # One defined operand can decide, as the predicate of a trip does for a mask.
        for value in operands:
            decides = (value.data == (op.name == "arith.ori")) & (value.poison == 0)
            result.poison = result.poison * ~decides
    return result


def _compare_floats(op, a, b):
    holds = _FLOAT_TESTS[op.get("predicate")]

    def compare(x, y):
        cases = [x < y, x == y, x > y]
        return np.select(cases, [c in holds for c in "<=>"], "?" in holds)

    return _apply(op, compare, a, b)


def _constant(op):
    text = str(op.get("value")).removeprefix("dense<").removesuffix(">")
    if text in ("true", "false"):
        number = text == "true"
    elif text.startswith("0x"):
        stored = get_stored_dtype(op.kind)
        bits = np.array(int(text, 16), f"u{stored.itemsize}")
        number = decode(bits.view(stored), op.kind)
    elif re.match(r"-?\d", text):
        number = int(text) if op.kind.startswith("i") else float(text)
    else:
        raise Unsupported("a constant whose elements differ")
    return _broadcast(op, make_value(op.kind, number))


def _broadcast(op, value):
    return value.rearrange(lambda x: np.broadcast_to(x, op.shape))


def _reshape(op, value):
    return value.rearrange(lambda x: x.reshape(op.shape))


def _join(op, *halves):
    data = np.stack([half.data for half in halves], -1)
    return Value(op.kind, data, np.stack([half.poison for half in halves], -1))


def _split(op, pairs):
    return [pairs.rearrange(lambda x, i=i: x[..., i]) for i in (0, 1)]


def _truncate(op, value):
    return _apply(op, lambda x: x & 1 if op.kind == "i1" else x, value)


def _convert_float(op, value):
    if op.get("rounding") == _TOWARD_ZERO:
        raise Unsupported("rounding toward zero")
    return _apply(op, _identity, value)


def _bitcast(op, value):
    bits = encode(value.data, value.kind).view(get_stored_dtype(op.kind))
    return make_value(op.kind, decode(bits, op.kind), value.poison)


def advance(pointers, offsets):
    size = get_stored_dtype(pointers.kind[1:]).itemsize
    addresses = pointers.data + offsets.data.astype(np.int64) * size
    return make_value(pointers.kind, addresses, join(pointers.poison, offsets.poison))


def select(condition, yes, no):
    poison = join(condition.poison, np.where(condition.data, yes.poison, no.poison))
    return make_value(yes.kind, np.where(condition.data, yes.data, no.data), poison)


def dot(op, a, b, c):
    """Adds the products in order of k, so a split along K changes no bit."""
    x, y, total = a.data, b.data, c.data.copy()
    if a.kind == "f32" and op.get("inputPrecision") == _TF32:
        x, y = ((z.view(np.int32) & -(1 << 13)).view(np.float32) for z in (x, y))
    x, y = (z.astype(total.dtype, order="C") for z in (x, y))
    for k in range(x.shape[-1]):
        total += x[..., k, None] * y[..., None, k, :]
    rows, columns = a.poison.max(-1, keepdims=True), b.poison.max(-2, keepdims=True)
    return make_value(op.kind, total, join(rows, columns, c.poison))


PURE_OPS = {
    **dict.fromkeys(_ELEMENTWISE, _elementwise),
    "arith.bitcast": _bitcast,
    "arith.cmpf": _compare_floats,
    "arith.cmpi": lambda op, *xs: _apply(op, _INTEGER_TESTS[op.get("predicate")], *xs),
    "arith.constant": _constant,
    "arith.trunci": _truncate,
    "rocdl.workitem.id.x": lambda op: make_undefined(op, "the number of a thread"),
    "tt.addptr": lambda op, *operands: advance(*operands),
    "tt.bitcast": _bitcast,
    "tt.broadcast": _broadcast,
    "tt.dot": dot,
    "tt.expand_dims": _reshape,
    "tt.fp_to_fp": _convert_float,
    "tt.join": _join,
    "tt.make_range": lambda op: make_value(
        "i32", range(op.get("start"), op.get("end"))
    ),
    "tt.reshape": _reshape,
    "tt.splat": _broadcast,
    "tt.split": _split,
    "tt.trans": lambda op, x: x.rearrange(lambda y: y.transpose(op.get("order"))),
    "ub.poison": lambda op: make_undefined(op, "an undefined value"),
}
