#!/usr/bin/env bash
# Builds the wheels, installs them in new environments, and runs the package's tests
# and tools there, outside the checkout.

# shellcheck source=utils/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"
source utils/wheels.sh

(($# == 0)) || die "usage: utils/test-package.sh"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
utils/build-wheel.sh "$work/parts"
(provide_wheel_tools && build_wheel "$root" "$work/whole")

provide_tools python3-venv python3-dev git
provide_python
provide_triton
cd "$work"

# check_compiler EXPECTED TARGET has pip configure the last commit as it does for a
# user, in isolation and from nothing, and build one target.
check_compiler() {
  local folder=$work/$2 found
  say "Building $2 from a git URL, with CXX ${CXX:-unset}"
  MLIR_DIR=$mlir_dir run_pip wheel --no-deps --no-cache-dir --wheel-dir "$folder" \
    --config-settings={"build-dir=$folder","build.targets=$2"} \
    --config-settings={install.components=None,cmake.build-type=None} \
    "git+file://$root@$(git -C "$root" rev-parse HEAD)"
  found=$(sed -n 's/^CMAKE_CXX_COMPILER:[A-Z]*=//p' "$folder/CMakeCache.txt")
  [[ ${found##*/} == "$1" ]] || die "pip chose $found, and not $1"
}
unset CXX
if has clang++-22; then check_compiler clang++-22 SmemTarget; fi
if has g++; then CXX=g++ check_compiler g++ smem-solve; fi

# install NAME PYTHON WHEEL... makes an environment, in which `inside NAME` runs.
install() {
  "$2" -m venv --without-pip "$1"
  run_pip "--python=$1/bin/python" install "${@:3}" \
    "$(grep ^pytest= "$root/python/requirements.txt")"
}
inside() { env -i "PATH=$work/$1/bin" "${@:2}"; }
test_inside() {
  inside "$1" "PYTHONPATH=$work/python" "SMEM_TRITONS=$root/build/triton" \
    "MLIR_OPT=$(command -v mlir-opt)" python -m pytest -q -p no:cacheprovider \
    "--junit-xml=$root/build/test/results/pytest-wheel-$1.xml" "${@:2}"
}

# The tests find the examples beside them, and import smem_dev.
mkdir python test
cp -r "$root/examples" .
cp -r "$root/python/smem_dev" python
cp -r "$root"/test/{Cases,Python,Wheels} test

# The wheels' own Python is the oldest that they serve.
oldest=$wheel_dir/venv/bin/python
say "Testing the wheel for Triton alone"
install small "$oldest" parts/mlir_smem-*.whl
test_inside small test/Wheels/test_core.py
say "Testing both wheels"
install both "$oldest" parts/*.whl
test_inside both test/Python test/Wheels/test_tools.py
say "Testing the wheel of a plain install"
install plain "$venv/bin/python" whole/*.whl
test_inside plain test/Python test/Wheels/test_tools.py test/Wheels/test_triton.py
say "The package works"
