"""Keyword spotting from MLPerf Tiny, against LiteRT and TFLite Micro's arena."""

# REQUIRES: pytest, package, models
# RUN: env PYTHONPATH=%{root}/build/tflite %{pytest} %s

import os
from pathlib import Path

import numpy as np
import pytest

from mlir_smem import StaticModule, StaticRuntime
from smem_dev.models.scratchpads import check_scratchpads
from smem_dev.models.tflite import TfliteModel

TFLITE_MICRO_ARENA = 16000


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = Path(os.environ["SMEM_MODELS"], "kws_ref_model.tflite")
    return TfliteModel(path, tmp_path_factory.mktemp("model"))


def test_it_runs_from_tosa_in_less_than_tflite_micro_needs(model):
    runtime = StaticRuntime(StaticModule(model.tosa))
    result = runtime(*model.inputs)
    np.testing.assert_array_equal(result, model.start_peer()())
    total = runtime.slab.size + model.inputs[0].nbytes + result.nbytes
    assert total <= 0.9 * TFLITE_MICRO_ARENA


def test_it_has_the_same_results_with_a_scratchpad(model):
    assert check_scratchpads(model)[-1] < 0.5
