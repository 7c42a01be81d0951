"""The part of CuPy and the CUDA driver that the launcher uses, without a GPU.

A launch is checked against the PTX as the driver would check it. It then finds
the arrays from its parameters alone, and gives them to the NumPy reference.
"""

import ctypes
import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from smem_dev.examples import EXAMPLES, ONE_STAGE_EXAMPLES


class DeviceArray:
    def __init__(self, host):
        self.host = np.array(host)
        self.data = SimpleNamespace(ptr=self.host.ctypes.data)

    def __getattr__(self, name):
        assert name in ("dtype", "itemsize", "shape", "strides")
        return getattr(self.host, name)

    def get(self):
        return self.host.copy()


class FakeCupy:
    def __init__(self, capability):
        self.memory = {}
        self.launches = []
        self.tamper = lambda variant, outputs: None
        properties = {
            "gcnArchName": capability.encode(),
            "sharedMemPerBlock": 65536,
            "sharedMemPerBlockOptin": 166912 if capability == "80" else 232448,
        }
        self.cuda = SimpleNamespace(
            runtime=SimpleNamespace(
                is_hip=capability.startswith("gfx"),
                getDeviceProperties=lambda _: properties,
            ),
            Device=lambda: SimpleNamespace(compute_capability=capability),
            Event=lambda: SimpleNamespace(record=list, synchronize=list),
            get_elapsed_time=lambda start, end: 0.5,
        )

    def asarray(self, host):
        array = DeviceArray(host)
        self.memory[array.data.ptr] = array.host
        return array

    def RawKernel(self, source, name):
        assert f"void {name}(long long" in source
        return lambda grid, block, arguments: None

    def RawModule(self, *, path):
        return SimpleNamespace(get_function=lambda name: Kernel(self, Path(path), name))

    def cuTensorMapEncodeTiled(self, result, dtype, rank, data, *layout):
        """This tensor map is the array's address, then the box."""
        sizes, strides, box, steps, _, swizzle, _, _ = layout
        array = self.memory[data.value]
        assert result.value % 64 == 0
        assert (dtype, array.dtype, rank) == (1, np.float16, 2)
        assert (*sizes, *strides) == (array.shape[1], len(array), array.strides[0])
        assert (swizzle, box[0] * array.itemsize, *steps) == (3, 128, 1, 1)
        words = (ctypes.c_uint64 * 3).from_address(result.value)
        words[:] = data.value, box[1], box[0]
        return 0


class Kernel:
    def __init__(self, cupy, path, name):
        self.cupy = cupy
        self.path = path
        self.ptx = path.read_text()
        self.parameters = re.search(rf"\.entry {name}\(([^)]*)\)", self.ptx)[1]
        self.max_dynamic_shared_size_bytes = 48 * 1024

    def __call__(self, grid, block, args, *, shared_mem=0):
        assert type(grid) is tuple and type(block) is tuple
        bits = [int(n) for n in re.findall(r"\.param \.[a-z](\d+)", self.parameters)]
        assert [8 * word.itemsize for word in args] == bits
        assert f".maxntid {block[0]}, {block[1]}, {block[2]}" in self.ptx
        assert shared_mem <= self.max_dynamic_shared_size_bytes
        assert (shared_mem > 0) == (".extern .shared" in self.ptx)

        example = (EXAMPLES | ONE_STAGE_EXAMPLES)[self.path.parent.name]
        words = iter(map(int, args))
        arrays = {each.name: self.unpack(each, words) for each in example.arguments}
        outputs = example.compute_outputs(arrays)
        self.cupy.tamper(self.path.stem, outputs)
        for name, values in outputs.items():
            arrays[name][...] = values
        self.cupy.launches.append((example.name, self.path.stem, shared_mem))

    def unpack(self, argument, words):
        array = self.cupy.memory[next(words)]
        if argument.tensor_map_box:
            address, *box = map(int, array.view(np.uint64)[:3])
            assert tuple(box) == argument.tensor_map_box
            return self.cupy.memory[address]
        rows, columns = argument.shape
        rest = [next(words) for _ in range(6)]
        assert rest == [array.ctypes.data, 0, rows, columns, columns, 1]
        return array
