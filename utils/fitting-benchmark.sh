#!/usr/bin/env bash
# Measures what fitting gains and costs, with each Triton that is tested; see
# docs/performance.md. Usage: utils/fitting-benchmark.sh [--help]

# shellcheck source=utils/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

build_for_triton
for folder in $(list_tritons); do
  PYTHONPATH=$folder utils/run-python.sh smem_dev.triton.fitting_benchmark "$@"
done
