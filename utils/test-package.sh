#!/usr/bin/env bash
# Has pip build the last commit from a git URL, installs that wheel in a new
# environment, and runs the package's tests and tools there, outside the checkout.

# shellcheck source=utils/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

(($# == 0)) || die "usage: utils/test-package.sh"
provide_tools python3-venv python3-dev git
provide_python
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

say "Building the wheel"
MLIR_DIR=$mlir_dir run_pip wheel --no-deps "git+file://$root@$(git -C "$root" rev-parse HEAD)"

say "Installing it"
"$venv/bin/python" -m venv --without-pip clean
run_pip --python=clean/bin/python install ./*.whl "$(grep ^pytest= "$root/python/requirements.txt")"

say "Testing it"
# The tests find the examples beside them, and import smem_dev.
mkdir python test
cp -r "$root/examples" .
cp -r "$root/python/smem_dev" python
cp -r "$root/test/Python" "$root/test/Cases" test
clean() { env -i "PATH=$work/clean/bin" "$@"; }
clean PYTHONPATH=python python -m pytest -q -p no:cacheprovider test/Python
clean smem-opt examples/two-matmuls.mlir --smem-pipeline -o lowered.mlir
clean smem-run lowered.mlir
clean smem-solve examples/buffers.csv
say "The package works"
