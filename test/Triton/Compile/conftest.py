import importlib.util
import os

import old_gluon
import pytest
import triton
from compiling import stop_at


def pytest_configure(config):
    config.addinivalue_line("markers", "triton(*versions): only for these, as in '3.6'")
    config.addinivalue_line("markers", "not_3_5: uses what Triton 3.5 lacks")
    config.addinivalue_line("markers", "all_kernels: only with SMEM_ALL_KERNELS=1")
    config.addinivalue_line("markers", "torch: only where PyTorch is installed")
    config.addinivalue_line("markers", "lowers: needs LLVM's IR, and not just the plan")


def pytest_collection_modifyitems(config, items):
    version = ".".join(triton.__version__.split(".")[:2])

    def is_wanted(item):
        if version == "3.5" and item.get_closest_marker("not_3_5"):
            return False
        if item.get_closest_marker("torch"):
            return importlib.util.find_spec("torch") is not None
        if item.get_closest_marker("all_kernels"):
            return bool(os.environ.get("SMEM_ALL_KERNELS"))
        return all(version in mark.args for mark in item.iter_markers("triton"))

    others = [item for item in items if not is_wanted(item)]
    config.hook.pytest_deselected(items=others)
    items[:] = [item for item in items if is_wanted(item)]


@pytest.fixture(autouse=True, scope="session")
def own_triton_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TRITON_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True)
def newer_gluon(monkeypatch):
    if triton.__version__.startswith("3.5."):
        old_gluon.update(monkeypatch)


@pytest.fixture
def no_machine_code():
    with stop_at("plan"):
        yield
