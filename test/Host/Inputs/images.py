"""Random networks on images of integers, with their exact results from NumPy."""

from dataclasses import dataclass
from random import Random

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


@dataclass
class Value:
    name: str
    array: np.ndarray

    @property
    def type(self):
        return f"tensor<{'x'.join(map(str, self.array.shape))}xi32>"


class Network:
    def __init__(self, seed):
        self.random, self.numbers = Random(seed), np.random.default_rng(seed)
        self.lines = [
            "%zero = arith.constant 0 : i32",
            "%seven = arith.constant 7 : i32",
        ]
        # Importers share equal empty tensors and fills.
        self.shared = {}
        shape = (1, self.random.randint(9, 40), self.random.randint(5, 20), 3)
        self.input = Value("%x", self.numbers.integers(-9, 9, shape, "i4"))
        self.values = [self.input]

    def add(self, array, text):
        value = Value(f"%v{len(self.lines)}", array.astype("i4"))
        self.lines.append(f"{value.name} = {text.replace('TYPE', value.type)}")
        return value

    def share(self, array, text):
        key = (array.shape, text)
        if key not in self.shared:
            self.shared[key] = self.add(array, text)
        return self.shared[key]

    def empty(self, shape):
        return self.share(np.zeros(shape), "tensor.empty() : TYPE")

    def zeros(self, shape):
        room = self.empty(shape)
        text = f"linalg.fill ins(%zero : i32) outs({room.name} : TYPE) -> TYPE"
        return self.share(room.array, text)

    def constant(self, *shape):
        array = self.numbers.integers(-3, 4, shape, "i4")
        return self.add(
            array, f'arith.constant dense<"0x{array.tobytes().hex()}"> : TYPE'
        )

    def apply(self, op, array, inputs, init, body=""):
        names = ", ".join(value.name for value in inputs)
        types = ", ".join(value.type for value in inputs)
        return self.add(
            array,
            f"{op} ins({names} : {types}) outs({init.name} : TYPE) {body} -> TYPE",
        )

    def pad(self, x, rows, columns):
        array = np.pad(x.array, [(0, 0), rows, columns, (0, 0)], constant_values=7)
        return self.add(
            array,
            f"tensor.pad {x.name} low[0, {rows[0]}, {columns[0]}, 0] "
            f"high[0, {rows[1]}, {columns[1]}, 0] {{\n"
            "^bb0(%a: index, %b: index, %c: index, %d: index):\n"
            f"tensor.yield %seven : i32 }} : {x.type} to TYPE",
        )

    def slide(self, x, keeps_shape=False):
        """A convolution, a depthwise one, or a pool."""
        pick = self.random.choice
        size, dilation = pick([1, 3, 3]), pick([1, 1, 2])
        stride = 1 if keeps_shape else pick([1, 2])
        span = (size - 1) * dilation + 1
        rows = columns = (span // 2, span // 2)
        if not keeps_shape:
            rows = (rows[0] + pick([0, 0, 6]), rows[1] + pick([0, 1]))
        if sum(rows):
            x = self.pad(x, rows, columns)
        windows = sliding_window_view(x.array, (span, span), (1, 2))
        windows = windows[:, ::stride, ::stride, :, ::dilation, ::dilation]
        channels = x.array.shape[3]
        kind = pick(
            ["conv_2d_nhwc_fhwc"] * 2
            + ["depthwise_conv_2d_nhwc_hwc", "pooling_nhwc_sum"]
        )
        if kind.startswith("conv"):
            count = channels if keeps_shape else pick([8, 10, 17, 24, 32])
            weights = self.constant(count, size, size, channels)
            array = np.einsum("nhwcij,fijc->nhwf", windows, weights.array)
        elif kind.startswith("depthwise"):
            weights = self.constant(size, size, channels)
            array = np.einsum("nhwcij,ijc->nhwc", windows, weights.array)
        else:
            weights, array = self.empty((size, size)), windows.sum((4, 5))
        op = (
            f"linalg.{kind} {{strides = dense<{stride}> : tensor<2xi64>, "
            f"dilations = dense<{dilation}> : tensor<2xi64>}}"
        )
        return self.apply(op, array, [x, weights], self.zeros(array.shape))

    def activate(self, x):
        """Adds a bias and the number of the row, and keeps three bits."""
        bias = self.constant(x.array.shape[3])
        row = np.arange(x.array.shape[1])[:, None, None]
        same, last = (
            f"affine_map<(n, h, w, c) -> ({to})>" for to in ("n, h, w, c", "c")
        )
        op = (
            f"linalg.generic {{indexing_maps = [{same}, {last}, {same}], "
            'iterator_types = ["parallel", "parallel", "parallel", "parallel"]}'
        )
        body = """{
            ^bb0(%a: i32, %b: i32, %old: i32):
            %index = linalg.index 1 : index
            %row = arith.index_cast %index : index to i32
            %biased = arith.addi %a, %b : i32
            %sum = arith.addi %biased, %row : i32
            %bits = arith.andi %sum, %seven : i32
            linalg.yield %bits : i32 }"""
        array = (x.array + bias.array + row) & 7
        return self.apply(op, array, [x, bias], self.empty(array.shape), body)

    def add_layer(self):
        x = self.values[-1]
        kind = self.random.choice(["plain", "plain", "residual", "concat"])
        y = self.activate(self.slide(x, keeps_shape=kind != "plain"))
        if kind == "residual":
            y = self.apply(
                "linalg.add", y.array + x.array, [y, x], self.empty(x.array.shape)
            )
        if kind == "concat":
            dim = self.random.choice([1, 3])
            first, second = self.random.sample([x, y], 2)
            y = self.add(
                np.concatenate([first.array, second.array], dim),
                f"tensor.concat dim({dim}) {first.name}, {second.name} : "
                f"({first.type}, {second.type}) -> TYPE",
            )
        self.values.append(y)


def generate(seed):
    """The text, the input, and the results."""
    net = Network(seed)
    for _ in range(net.random.randint(3, 5)):
        net.add_layer()
    results = [net.values[-1], *net.random.sample(net.values[1:-1], seed % 3 == 0)]
    types = ", ".join(value.type for value in results)
    lines = [
        f"func.func @main(%x: {net.input.type}) -> ({types}) {{",
        *net.lines,
        f"return {', '.join(value.name for value in results)} : {types} }}",
    ]
    return "\n".join(lines), net.input.array, [value.array for value in results]
