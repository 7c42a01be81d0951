#!/usr/bin/env bash
# Measures the solver against its peers; see docs/performance.md.
# Usage: bench/run.sh [--problems DIR] [--minimalloc FILE] [--plot FILE] [SUITE...]

# shellcheck source=utils/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/../utils/setup.sh"

provide_tools python3-venv
provide_python
provide_peers
[[ -f build/build.ninja ]] || configure build -DSMEM_BUILD_TESTS=OFF
cmake --build build --target smem-solve measure-process time-strategies >&2
cd "$caller_dir"
PATH=$root/build/bin:$root/build/bench:$PATH PYTHONPATH=$root/bench:$peers \
  exec "$root/utils/run-python.sh" smem_bench "$@"
