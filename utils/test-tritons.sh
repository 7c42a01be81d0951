#!/usr/bin/env bash
# Runs the tests that compile kernels with each supported Triton, where utils/test.sh
# takes the oldest and the newest. Usage: utils/test-tritons.sh

# shellcheck source=utils/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

(($# == 0)) || die "usage: utils/test-tritons.sh"
build_for_triton
exec "$venv/bin/lit" -v --param tritons=all build/test/Triton/Compile
