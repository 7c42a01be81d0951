#!/usr/bin/env bash
# Compares the code of planned kernels with the code that stock MLIR makes;
# see docs/performance.md.

# shellcheck source=utils/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"
run_with_smem_opt code_quality "$@"
