#!/usr/bin/env bash
# Builds the tools and tests them on random programs; see CONTRIBUTING.md.
# Usage: utils/fuzz.sh run|plant [--count N] [--first SEED] [--jobs N]
#        utils/fuzz.sh show SEED [--fault KIND]
#        utils/fuzz.sh shrink SEED

# shellcheck source=utils/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

# Only the fuzzer's own output goes to stdout, which may be a reproducer.
if [[ ${1:-} =~ ^(run|plant|shrink)$ || $* == *--fault* ]]; then
  provide_tools python3 >&2
  [[ -f build/build.ninja ]] || configure build -DSMEM_BUILD_TESTS=OFF
  cmake --build build --target smem-opt smem-run >&2
fi
PATH=$root/build/bin:$PATH exec utils/run-python.sh smem_dev.fuzz "$@"
