#!/usr/bin/env bash
# Simulated times of smem-assign-spaces, and its own time; see docs/performance.md.
# Usage: utils/spaces-benchmark.sh [--plot FILE] [SUITE...]

# shellcheck source=utils/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"
provide_tools python3-venv
provide_python
provide_peers
PYTHONPATH=$peers run_with_smem_opt spaces.benchmark "$@"
