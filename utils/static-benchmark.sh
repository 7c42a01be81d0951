#!/usr/bin/env bash
# Measures the static runtime on real models, beside other runtimes; see
# docs/performance.md. Usage: utils/static-benchmark.sh --help

# shellcheck source=utils/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"
provide_tools libgtest-dev python3-venv python3-dev
configure_with_tests build
provide_packages_of python/tflite-requirements.txt build/tflite --no-deps
provide_packages_of bench/model-requirements.txt build/model-peers --no-deps
cmake --build build --target smem-opt _core _tools >&2
export PYTHONPATH=$root/build/tflite:$root/build/model-peers
export PATH=$root/build/bin:$root/build/tflite/bin:$root/build/model-peers/bin:$PATH
cd "$caller_dir"
exec "$root/utils/run-python.sh" smem_dev.models.benchmark "$@"
