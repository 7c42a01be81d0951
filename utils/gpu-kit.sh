#!/usr/bin/env bash
# Writes a folder that checks the examples and Triton kernels on a GPU; see
# docs/checking.md. Usage: utils/gpu-kit.sh DIR [--seeds FIRST END]

# shellcheck source=utils/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

build_for_triton
# Most drivers read the PTX of this one, the oldest that compiles all the kernels.
triton=$root/build/triton/triton-3.6.0
cd "$caller_dir"
PATH=$root/build/bin:$PATH PYTHONPATH=$triton \
  exec "$root/utils/run-python.sh" smem_dev.gpu_kit "$@"
