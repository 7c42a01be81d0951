# shellcheck shell=bash
# Builds wheels for other machines. Source it after setup.sh.

wheel_dir=${root:?}/build/wheel

# conda_create NAME PACKAGE... makes an environment, again whenever the list changes.
conda_create() {
  local prefix=$wheel_dir/$1
  [[ $(cat "$prefix/requested" 2>/dev/null) != "$prefix ${*:2}" ]] || return 0
  say "Installing ${*:2} under build/wheel"
  rm -rf "$prefix" "$wheel_dir/objects"
  micromamba create --yes --prefix "$prefix" --override-channels \
    --channel conda-forge "${@:2}" &>"$wheel_dir/conda.log" || {
    cat "$wheel_dir/conda.log" >&2
    die "could not install these packages"
  }
  echo "$prefix ${*:2}" >"$prefix/requested"
}

# MLIR's package has the archives, and its only dependency beyond LLVM is the
# shared libraries, which no wheel uses. So it is installed as a single file, and
# empty files stand for those libraries, whose presence CMake checks.
provide_conda_mlir() {
  local prefix=$1 file library
  [[ ! -e $prefix/lib/libMLIR.so.22.1 ]] || return 0
  file=$(micromamba search --json --override-channels --channel conda-forge mlir=22.1.0 |
    "$prefix/bin/python" -c \
      'import json, sys; print(json.load(sys.stdin)["result"]["pkgs"][0]["url"])')
  micromamba install --yes --prefix "$prefix" "$file" &>"$wheel_dir/conda.log" ||
    die "could not install MLIR; see build/wheel/conda.log"
  for library in mlir_{async_runtime,c_runner_utils,float16_utils,runner_utils} MLIR; do
    touch "$prefix/lib/lib$library.so.22.1"
  done
}

# conda-forge compiles LLVM for glibc 2.17, but with a recent libstdc++. What that of
# GCC 7 lacks is linked statically. The rest stays shared, because exceptions pass
# between our modules and nanobind's.
use_conda_tools() {
  local prefix=$wheel_dir/tools flags kind
  conda_create tools clangxx=22.1.0 lld=22.1.0 llvmdev=22.1.0 sysroot_linux-64=2.17 \
    lib{gcc,stdcxx}-devel_linux-64=14 cmake ninja python=3.10 zlib zstd-static
  conda_create runtime libstdcxx-ng=7
  provide_conda_mlir "$prefix"
  PATH=$prefix/bin:$PATH
  wheel_python=$prefix/bin/python
  local archive=("$prefix"/lib/gcc/*/*/libstdc++.a)
  # The configuration of conda's clang would add run paths, and its own libstdc++.
  flags="--no-default-config --target=x86_64-conda-linux-gnu"
  flags+=" --sysroot=$prefix/x86_64-conda-linux-gnu/sysroot"
  wheel_options=("MLIR_DIR=$prefix/lib/cmake/mlir" "CMAKE_C_COMPILER=$prefix/bin/clang"
    "CMAKE_CXX_COMPILER=$prefix/bin/clang++" "CMAKE_"{C,CXX}"_FLAGS=$flags"
    "CMAKE_CXX_STANDARD_LIBRARIES=$wheel_dir/runtime/lib/libstdc++.so.6 ${archive[0]} -lm"
    "SMEM_ZLIB=$prefix/lib/libz.a" "SMEM_ZSTD=$prefix/lib/libzstd.a")
  for kind in EXE MODULE; do
    wheel_options+=("CMAKE_${kind}_LINKER_FLAGS=-fuse-ld=lld -Wl,--as-needed,--exclude-libs=libstdc++.a")
  done
}

use_system_tools() {
  say "Using this machine's MLIR, so the wheels will need its glibc"
  provide_tools python3-venv python3-dev
  wheel_python=python3
  # Left to itself, pip takes the compiler that built Python, which may be missing.
  local options option
  choose_tools
  wheel_options=()
  for option in "${options[@]}"; do
    case $option in
    -DMLIR_DIR=* | -DCMAKE_*_COMPILER=* | -DCMAKE_*_LINKER_FLAGS=*)
      wheel_options+=("${option#-D}")
      ;;
    esac
  done
}

provide_wheel_tools() {
  mkdir -p "$wheel_dir"
  if has micromamba && [[ -z ${MLIR_DIR:-} && $(uname -m) == x86_64 ]]; then
    use_conda_tools
  else
    use_system_tools
  fi
  local stamp="$wheel_python ${wheel_options[*]} $(<python/wheels/requirements.txt)"
  if [[ $(cat "$wheel_dir/venv/requested" 2>/dev/null) != "$stamp" ]]; then
    rm -rf "$wheel_dir/objects"
    "$wheel_python" -m venv --clear "$wheel_dir/venv"
    "$wheel_dir/venv/bin/pip" install --quiet --disable-pip-version-check \
      -r python/wheels/requirements.txt
    echo "$stamp" >"$wheel_dir/venv/requested"
  fi
  PATH=$wheel_dir/venv/bin:$PATH
}

# build_wheel PROJECT DIR builds the folder of a pyproject.toml. All such folders
# share their object files.
build_wheel() {
  local unchecked=$wheel_dir/unchecked
  rm -rf "$unchecked"
  pip wheel --quiet --disable-pip-version-check --no-deps --no-build-isolation \
    --wheel-dir "$unchecked" "--config-settings=build-dir=$wheel_dir/objects" \
    --config-settings=cmake.define.SMEM_QUICK_BUILD=OFF \
    "${wheel_options[@]/#/--config-settings=cmake.define.}" "$1"
  auditwheel repair --wheel-dir "$2" "$unchecked"/*.whl &>"$wheel_dir/auditwheel.log" || {
    cat "$wheel_dir/auditwheel.log" >&2
    die "auditwheel refuses the wheel"
  }
}
