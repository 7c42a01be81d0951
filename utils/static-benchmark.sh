#!/usr/bin/env bash
# Measures the static runtime against stock malloc and free; see docs/performance.md.

# shellcheck source=utils/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"
provide_tools libgtest-dev python3-venv python3-dev
configure_with_tests build
cmake --build build --target _core >&2
exec "$root/utils/run-python.sh" smem_dev.static_benchmark
