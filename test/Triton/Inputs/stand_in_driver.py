"""A GPU that has a limit, and that notes launches in place of running them."""

from types import SimpleNamespace

import triton
from triton.runtime.jit import MockTensor


class Driver:
    def __init__(self, target, limit):
        self.target = target
        self.launches = []
        """The metadata of each."""
        self.timed = 0
        self.utils = SimpleNamespace(
            get_device_properties=lambda device: {"max_shared_mem": limit},
            load_binary=lambda *arguments: (None, 0, 0, 0, 1024),
        )

    def get_current_device(self):
        return 0

    def get_current_stream(self, device):
        return 0

    def get_current_target(self):
        return self.target

    def launcher_cls(self, source, metadata):
        return Launcher(self.launches, metadata)

    def get_benchmarker(self):
        def prefer_large(call, quantiles):
            call()
            self.timed += 1
            return [1 / self.launches[-1].shared] * 3

        return prefer_large


class Launcher:
    def __init__(self, launches, metadata):
        self.launches, self.metadata = launches, metadata

    def __call__(self, *arguments):
        self.launches.append(self.metadata)


def install(monkeypatch, target, limit):
    driver = Driver(target, limit)
    monkeypatch.setattr(triton.runtime.driver, "_active", driver)
    # To use these, Triton 3.6 would import torch.
    monkeypatch.setenv("AMDGCN_USE_BUFFER_OPS", "0")
    triton.compiler.compiler.max_shared_mem.cache_clear()
    return driver


HALF, SINGLE = MockTensor(triton.language.float16), MockTensor(triton.language.float32)
