"""Small neural networks, each as `linalg` on tensors and as NumPy."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Shape = tuple[int | None, ...]
"""None stands for the batch, where that is dynamic."""


@dataclass(frozen=True)
class Tensor:
    name: str
    shape: Shape

    @property
    def type(self) -> str:
        extents = ["?" if extent is None else str(extent) for extent in self.shape]
        return f"tensor<{'x'.join([*extents, 'f32'])}>"


@dataclass
class Network:
    """Builds `@main`. Its first argument is the input, and the others are weights."""

    arguments: list[Tensor] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)
    steps: list[tuple[Tensor, Callable[..., Array], Sequence[Tensor]]] = field(
        default_factory=list
    )

    def argument(self, name: str, *shape: int | None) -> Tensor:
        self.arguments.append(Tensor(f"%{name}", shape))
        return self.arguments[-1]

    def weight(self, *shape: int | None) -> Tensor:
        return self.argument(f"w{len(self.arguments)}", *shape)

    def _define(self, shape: Shape, text: str) -> Tensor:
        """In `text`, `$` stands for the type of the result."""
        result = Tensor(f"%v{len(self.lines)}", shape)
        self.lines.append(f"{result.name} = {text.replace('$', result.type)}")
        return result

    def _empty(self, shape: Shape) -> Tensor:
        return self._define(shape, f"tensor.empty({'%batch' * (None in shape)}) : $")

    def _filled(self, shape: Shape, value: str = "%zero") -> Tensor:
        outs = self._empty(shape).name
        return self._define(
            shape, f"linalg.fill ins({value} : f32) outs({outs} : $) -> $"
        )

    def _op(
        self,
        head: str,
        inputs: Sequence[Tensor],
        output: Tensor,
        function: Callable[..., Array],
        body: str = "",
    ) -> Tensor:
        names, types = (
            ", ".join(getattr(t, f) for t in inputs) for f in ("name", "type")
        )
        text = f"{head} ins({names} : {types}) outs({output.name} : $) {body} -> $"
        self.steps.append((self._define(output.shape, text), function, inputs))
        return self.steps[-1][0]

    def generic(
        self,
        indices: str,
        inputs: Sequence[Tensor],
        body: str,
        function: Callable[..., Array],
        start: str | None = None,
    ) -> Tensor:
        """`indices` are as for `einsum`. `body` makes %r of %a, %b, ... and %out."""
        *reads, written = indices.replace("->", ",").split(",")
        extents = {
            index: extent
            for read, tensor in zip(reads, inputs, strict=True)
            for index, extent in zip(read, tensor.shape, strict=True)
        }
        maps = ", ".join(
            f"affine_map<({', '.join(extents)}) -> ({', '.join(operand)})>"
            for operand in (*reads, written)
        )
        kinds = ", ".join(
            '"parallel"' if index in written else '"reduction"' for index in extents
        )
        shape = tuple(extents[index] for index in written)
        names = [*"abcd"[: len(inputs)], "out"]
        return self._op(
            f"linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}}",
            inputs,
            self._filled(shape, start) if start else self._empty(shape),
            function,
            f"{{\n^bb0({', '.join(f'%{name}: f32' for name in names)}):\n"
            f"{body.replace('; ', ' : f32 ')} : f32\nlinalg.yield %r : f32\n}}",
        )

    def matmul(self, a: Tensor, b: Tensor) -> Tensor:
        return self._op(
            "linalg.matmul", [a, b], self._filled((a.shape[0], b.shape[1])), np.matmul
        )

    def add(self, a: Tensor, b: Tensor) -> Tensor:
        return self._op("linalg.add", [a, b], self._empty(a.shape), np.add)

    def bias_relu(self, x: Tensor) -> Tensor:
        indices = "ijkl"[: len(x.shape)]
        return self.generic(
            f"{indices},{indices[-1]}->{indices}",
            [x, self.weight(x.shape[-1])],
            "%s = arith.addf %a, %b; %r = arith.maximumf %s, %zero",
            lambda x, bias: np.maximum(x + bias, 0),
        )

    def dense(self, x: Tensor, width: int | None) -> Tensor:
        return self.matmul(x, self.weight(x.shape[1], width))

    def convolve(self, x: Tensor, channels: int) -> Tensor:
        """3 x 3, with a border of zeros."""
        batch, height, width, depth = x.shape
        assert height and width

        def pad(x: Array) -> Array:
            return np.pad(x, [(0, 0), (1, 1), (1, 1), (0, 0)])

        def slide(x: Array, kernel: Array) -> Array:
            windows = np.lib.stride_tricks.sliding_window_view(x, (3, 3), (1, 2))
            return np.einsum("nhwcij,ijcf->nhwf", windows, kernel)  # type: ignore[no-any-return]

        zeros = self._filled((batch, height + 2, width + 2, depth))
        padded = self._define(
            zeros.shape,
            f"tensor.insert_slice {x.name} into {zeros.name}[0, 1, 1, 0] "
            f"[{batch or '%batch'}, {height}, {width}, {depth}] [1, 1, 1, 1] "
            f": {x.type} into $",
        )
        self.steps.append((padded, pad, [x]))
        output = self._filled((batch, height, width, channels))
        kernel = self.weight(3, 3, depth, channels)
        return self._op("linalg.conv_2d_nhwc_hwcf", [padded, kernel], output, slide)

    def softmax(self, x: Tensor) -> Tensor:
        most = self.generic(
            "ij->i", [x], "%r = arith.maximumf %a, %out", lambda x: x.max(1), "%lowest"
        )
        weights = self.generic(
            "ij,i->ij",
            [x, most],
            "%s = arith.subf %a, %b; %r = math.exp %s",
            lambda x, most: np.exp(x - most[:, None]),
        )
        total = self.generic(
            "ij->i", [weights], "%r = arith.addf %a, %out", lambda x: x.sum(1), "%zero"
        )
        return self.generic(
            "ij,i->ij",
            [weights, total],
            "%r = arith.divf %a, %b",
            lambda x, n: x / n[:, None],
        )

    def normalize(self, x: Tensor) -> Tensor:
        squares = self.generic(
            "ij->i",
            [x],
            "%s = arith.mulf %a, %a; %r = arith.addf %s, %out",
            lambda x: 1 + (x * x).sum(1),
            "%one",
        )
        return self.generic(
            "ij,i,j->ij",
            [x, squares, self.weight(x.shape[1])],
            "%s = math.sqrt %b; %t = arith.divf %a, %s; %r = arith.mulf %t, %c",
            lambda x, squares, gain: x / np.sqrt(squares)[:, None] * gain,
        )

    @property
    def text(self) -> str:
        """The result is that of the last op."""
        result, first = self.steps[-1][0], self.arguments[0]
        parameters = ", ".join(f"{t.name}: {t.type}" for t in self.arguments)
        batch = (
            "%c0 = arith.constant 0 : index\n"
            f"%batch = tensor.dim {first.name}, %c0 : {first.type}"
        )
        return "\n".join(
            [
                f"func.func @main({parameters}) -> {result.type} {{",
                "%zero = arith.constant 0.0 : f32",
                "%one = arith.constant 1.0 : f32",
                "%lowest = arith.constant 0xFF800000 : f32",
                *[batch] * (None in first.shape),
                *self.lines,
                f"return {result.name} : {result.type}\n}}\n",
            ]
        )

    def make_arguments(self, batch: int = 1, seed: int = 0) -> list[Array]:
        random = np.random.default_rng(seed)
        return [
            random.uniform(-0.5, 0.5, [extent or batch for extent in t.shape]).astype(
                "f4"
            )
            for t in self.arguments
        ]

    def compute(self, *arguments: Array) -> Array:
        values = dict(zip(self.arguments, arguments, strict=True))
        for result, function, inputs in self.steps:
            values[result] = function(*(values[tensor] for tensor in inputs))
        return values[self.steps[-1][0]]


def mlp(batch: int | None = 32, width: int = 128, layers: int = 4) -> Network:
    net = Network()
    x = net.argument("x", batch, width)
    for layer in range(layers):
        x = net.bias_relu(net.dense(x, width * (2 - layer % 2)))
    net.dense(x, 10)
    return net


def cnn(
    batch: int | None = 1, side: int = 16, channels: int = 16, blocks: int = 2
) -> Network:
    net = Network()
    x = net.bias_relu(net.convolve(net.argument("x", batch, side, side, 3), channels))
    for _ in range(blocks):
        inner = net.bias_relu(net.convolve(x, channels))
        x = net.bias_relu(net.add(x, net.convolve(inner, channels)))
    return net


def transformer(tokens: int = 64, width: int = 64, blocks: int = 1) -> Network:
    net = Network()
    x = net.argument("x", tokens, width)
    for _ in range(blocks):
        normal = net.normalize(x)
        q, k, v = (net.dense(normal, width) for _ in range(3))
        scores = net.generic(
            "ik,jk->ij",
            [q, k],
            "%s = arith.mulf %a, %b; %r = arith.addf %s, %out",
            lambda q, k: q @ k.T,
            "%zero",
        )
        x = net.add(x, net.dense(net.matmul(net.softmax(scores), v), width))
        hidden = net.bias_relu(net.dense(net.normalize(x), 4 * width))
        x = net.add(x, net.dense(hidden, width))
    return net


NETWORKS: dict[str, Callable[[], Network]] = {
    "mlp": mlp,
    "cnn": cnn,
    "transformer": transformer,
}
