#!/usr/bin/env bash
# Installs what is missing, builds everything, and runs all tests. With
# --sanitize, does so in build-sanitize/ under AddressSanitizer and UBSan.

# shellcheck source=utils/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

dir=build
options=(-DSMEM_SANITIZE=OFF)
packages=(libgtest-dev python3-venv python3-dev chromium-headless-shell
  fonts-dejavu-core libclang-rt-22-dev clang-tidy-22)
if [[ $* == --sanitize ]]; then
  dir="build-sanitize"
  # Python cannot load a sanitized module.
  options=(-DSMEM_SANITIZE=ON -DSMEM_BUILD_PYTHON=OFF)
  options+=("-DCMAKE_CXX_FLAGS_RELEASE=-O1 -DNDEBUG")
  # LLVM's inline allocators poison memory that its uninstrumented libraries use.
  export ASAN_OPTIONS=allow_user_poisoning=0${ASAN_OPTIONS:+:$ASAN_OPTIONS}
elif (($# > 0)); then
  die "usage: utils/test.sh [--sanitize]"
fi

provide_tools "${packages[@]}"
configure_with_tests "$dir" "${options[@]}"
# One test takes a model of MLPerf Tiny, which is not in the repository.
models=${SMEM_MODELS:-../shared/problems/models}
download_packages() {
  provide_triton
  [[ ! -d $models ]] ||
    provide_packages_of python/tflite-requirements.txt build/tflite --no-deps
}
[[ ! -d $models || $* == --sanitize ]] ||
  LIT_OPTS="$(printf %q "--param=models=$(realpath "$models")") ${LIT_OPTS:-}"
{ [[ $* == --sanitize ]] || download_packages; } &
download=$!
say "Building"
status=0
cmake --build "$dir" || status=$?
wait "$download" || die "could not install the packages for the tests"
((status == 0)) || exit "$status"

say "Testing"
export SMEM_RESULTS_DIR=$root/$dir/test/results
rm -rf "$SMEM_RESULTS_DIR"
mkdir "$SMEM_RESULTS_DIR"
LIT_OPTS="$(printf %q "--xunit-xml-output=$SMEM_RESULTS_DIR/lit.xml") ${LIT_OPTS:-}" \
  ctest --test-dir "$dir" --output-on-failure --no-tests=error \
  --output-junit "$SMEM_RESULTS_DIR/ctest.xml" \
  -j "$(getconf _NPROCESSORS_ONLN)" || status=$?
# CTest counts the whole lit suite as one test.
say "The lit suite"
sed -n '/^Total Discovered Tests/,/^<end of output>/{/^<end/!p;}' \
  "$dir/Testing/Temporary/LastTest.log"
exit "$status"
