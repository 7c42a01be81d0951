#!/usr/bin/env bash
# Has pip make the wheel from the objects of build/, installs it in a new
# environment, and runs the package's tests and tools there, outside the checkout.

# shellcheck source=utils/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

(($# == 0)) || die "usage: utils/test-package.sh"
provide_tools libgtest-dev python3-venv python3-dev git
configure_with_tests build -DSMEM_SANITIZE=OFF
work=$(mktemp -d)

# pip configures build/ in its own way, which the other scripts must not inherit.
cp build/CMakeCache.txt "$work"
restore() {
  cp "$work/CMakeCache.txt" "$root/build"
  cmake "$root/build" >/dev/null
  rm -rf "$work" "$root/build/.skbuild-info.json"
}
trap restore EXIT
cd "$work"

# check_compiler EXPECTED TARGET has pip configure the last commit as it does for a
# user, in isolation and from nothing, and build one target.
check_compiler() {
  local folder=$work/$2 found
  say "Building $2 from a git URL, with CXX ${CXX:-unset}"
  MLIR_DIR=$mlir_dir run_pip wheel --no-deps --no-cache-dir --wheel-dir "$folder" \
    --config-settings={"build-dir=$folder","build.targets=$2"} \
    --config-settings={install.components=None,cmake.build-type=None} \
    --config-settings=cmake.define.CMAKE_UNITY_BUILD=ON \
    "git+file://$root@$(git -C "$root" rev-parse HEAD)"
  found=$(sed -n 's/^CMAKE_CXX_COMPILER:[A-Z]*=//p' "$folder/CMakeCache.txt")
  [[ ${found##*/} == "$1" ]] || die "pip chose $found, and not $1"
}
unset CXX
if has clang++-22; then check_compiler clang++-22 SmemTarget; fi
if has g++; then CXX=g++ check_compiler g++ smem-solve; fi

say "Building the wheel"
# It is linked with the flags that a user has.
run_pip wheel --no-deps --no-build-isolation --check-build-dependencies "$root" \
  "--config-settings=build-dir=$root/build" \
  --config-settings=cmake.define.CMAKE_{EXE,MODULE}_LINKER_FLAGS=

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
clean PYTHONPATH=python python -m pytest -q -p no:cacheprovider test/Python \
  "--junit-xml=$root/build/test/results/pytest-wheel.xml"
clean MLIR_SMEM=1 python -c 'import sys; sys.exit("_mlir_smem_startup" not in sys.modules)'
clean smem-opt examples/two-matmuls.mlir --smem-pipeline -o lowered.mlir
clean smem-run lowered.mlir
clean smem-solve examples/buffers.csv
say "The package works"
