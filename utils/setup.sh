# shellcheck shell=bash
# What the scripts in this folder share. Sourcing it changes to the root of the
# repository.

set -euo pipefail

# A relative MLIR_DIR starts at the caller's folder.
[[ ${MLIR_DIR:-/} == /* ]] || MLIR_DIR=$PWD/$MLIR_DIR
caller_dir=$(pwd -P)
CDPATH='' cd -P "$(dirname "${BASH_SOURCE[0]}")/.."
root=$PWD
venv=$root/build/venv

format_time() { printf '%02d:%02d' $(($1 / 60)) $(($1 % 60)); }
say() { printf '==> [%s] %s\n' "$(format_time $SECONDS)" "$*" >&2; }
has() { command -v "$1" >/dev/null; }
die() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

# Prints the path from the root of a file that the caller named.
resolve_file() {
  local path=$1
  [[ $path == /* ]] || path=$caller_dir/$path
  [[ -f $path ]] || die "no such file: $1"
  printf '%s\n' "${path#"$root/"}"
}

source utils/packages.sh

advise() {
  die "$1 is missing. Packages are installed for you only on Debian 12. Install:
  - CMake 3.20 or later, Ninja and a C++17 compiler; clang 22, lld and ccache
    make the build faster
  - MLIR 22 with its tools and libraries (conda-forge has mlir=22), and
    set MLIR_DIR to the folder of MLIRConfig.cmake
  - for the tests: CMake 3.21, GoogleTest, FileCheck, and Python 3.11 or later
    with venv and its headers; for those of the report's page,
    chromium-headless-shell
  - for lint: git, and clang-format and clang-tidy 22"
}

# provide_tools [PACKAGE...] provides what a build needs, and on Debian 12 the
# packages too. It puts LLVM's tools on PATH.
provide_tools() {
  [[ -z ${MLIR_DIR:-} || -f $MLIR_DIR/MLIRConfig.cmake ]] ||
    die "MLIR_DIR is $MLIR_DIR, which has no MLIRConfig.cmake"
  local packages=(cmake ninja-build ccache clang-22 lld-22 "$@") prefix='' tool
  [[ -n ${MLIR_DIR:-} ]] || packages+=(libmlir-22-dev mlir-22-tools llvm-22-dev)
  if is_debian_12; then provide_packages "${packages[@]}"; fi
  if uses_sysroot; then prefix=$sysroot; fi

  for tool in cmake ninja; do has "$tool" || advise "$tool"; done
  has clang++-22 || has "${CXX:-c++}" || advise "A C++ compiler"
  mlir_dir=${MLIR_DIR:-$prefix/usr/lib/llvm-22/lib/cmake/mlir}
  [[ -f $mlir_dir/MLIRConfig.cmake ]] || advise "MLIR 22"
  PATH=$(cd -P "$mlir_dir/../../.." && pwd)/bin:$PATH
}

# Runs the virtual environment's pip.
run_pip() {
  local pip=(-m pip)
  if uses_sysroot; then
    pip=("$sysroot"/usr/share/python-wheels/pip-*.whl)
    pip=("${pip[0]}/pip")
  fi
  "$venv/bin/python" "${pip[@]}" --quiet --disable-pip-version-check "$@"
}

# Creates the virtual environment, again whenever the requirements change.
provide_python() {
  cmp -s python/requirements.txt "$venv/requirements.txt" &&
    "$venv/bin/ruff" --version &>/dev/null &&
    "$venv/bin/lit" --version &>/dev/null && return
  say "Installing the Python tools under build/venv"
  if uses_sysroot; then
    # Debian's ensurepip looks for its wheels under /usr alone.
    python3 -m venv --clear --without-pip "$venv"
  else
    local python=python3
    if is_debian_12; then python=/usr/bin/python3; fi
    "$python" -m venv --clear "$venv" || advise "Python's venv"
  fi
  run_pip install -r python/requirements.txt
  cp python/requirements.txt "$venv"
}

# Sets `options` to the CMake options that choose the tools.
choose_tools() {
  local kind link_flags=-Wl,--disable-new-dtags
  options=(-G Ninja -DCMAKE_BUILD_TYPE=Release "-DMLIR_DIR=$mlir_dir"
    "-DCMAKE_CXX_FLAGS_RELEASE=-O2 -DNDEBUG")
  if has clang++-22; then
    options+=("-DCMAKE_C_COMPILER=$(command -v clang-22)"
      "-DCMAKE_CXX_COMPILER=$(command -v clang++-22)")
    if has ld.lld-22; then link_flags+=' -fuse-ld=lld'; fi
  fi
  # An old-style run path also serves the libraries that LLVM loads.
  if [[ $OSTYPE == linux* ]]; then
    for kind in EXE SHARED MODULE; do
      options+=("-DCMAKE_${kind}_LINKER_FLAGS=$link_flags")
    done
  fi
  if has ccache; then
    # Without these, ccache passes over every user of a precompiled header.
    local launcher='env;CCACHE_SLOPPINESS=pch_defines,time_macros'
    [[ -w ${HOME:-} ]] || launcher+=";CCACHE_DIR=$root/build/ccache"
    options+=("-DCMAKE_CXX_COMPILER_LAUNCHER=$launcher;ccache")
  fi
  if uses_sysroot; then options+=("-DCMAKE_SYSROOT=$sysroot"); fi
}

# configure DIR [OPTION...]
configure() {
  local dir=$1 options
  shift
  choose_tools
  # CMake cannot change the tools of a folder that it has configured.
  local stamp=$dir/CMakeFiles/smem-tools.txt
  if [[ $(cat "$stamp" 2>/dev/null) != "$root ${options[*]}" ]]; then
    rm -rf "$dir/CMakeCache.txt" "$dir/CMakeFiles"
  fi
  say "Configuring $dir"
  mkdir -p "$dir"
  cmake -S . -B "$dir" "${options[@]}" "$@" >"$dir/configure.log" 2>&1 || {
    cat "$dir/configure.log" >&2
    is_debian_12 || advise "Something that CMake looked for"
    die "could not configure $dir"
  }
  echo "$root ${options[*]}" >"$stamp"
}

# configure_with_tests DIR [OPTION...]
configure_with_tests() {
  provide_python
  local cuda=("$venv"/lib/python*/site-packages/nvidia/cu13)
  configure "$1" -DSMEM_BUILD_TESTS=ON -DSMEM_BUILD_PYTHON=ON \
    "-DLLVM_EXTERNAL_LIT=$venv/bin/lit" "-DPython_EXECUTABLE=$venv/bin/python" \
    "-DSMEM_CUDA_ROOT=${cuda[0]}" "${@:2}"
}

# provide_triton installs each line of python/triton-requirements.txt in a
# folder of build/triton, since two versions cannot share an environment.
provide_triton() {
  local requirement folder
  while read -r requirement; do
    folder=$root/build/triton/${requirement/==/-}
    [[ $requirement != \#* && ! -d $folder ]] || continue
    say "Installing $requirement under build/triton"
    rm -rf "$folder.partial"
    run_pip install --no-deps --target "$folder.partial" "$requirement"
    mv "$folder.partial" "$folder"
  done <python/triton-requirements.txt
}

# Prints the folder of each Triton, from the root and oldest first.
list_tritons() { sed -n 's|^triton==|build/triton/triton-|p' python/triton-requirements.txt; }

# Builds smem-opt, smem-run and the Python package, and installs Triton.
build_for_triton() {
  provide_tools libgtest-dev python3-venv python3-dev
  configure_with_tests build
  provide_triton
  cmake --build build --target smem-opt smem-run _core _tools >&2
}

# provide_packages_of FILE FOLDER [OPTION...] installs the requirements in FILE,
# again whenever they change.
provide_packages_of() {
  cmp -s "$1" "$2/requirements.txt" && return
  say "Installing $1 under $2"
  rm -rf "$2"
  run_pip install --target "$2" -r "$1" "${@:3}"
  cp "$1" "$2/requirements.txt"
}

# Sets $peers to a folder with what the benchmarks compare against and draw with.
provide_peers() {
  peers=$root/build/peers
  provide_packages_of bench/requirements.txt "$peers"
}

# run_with_smem_opt MODULE [ARGUMENT...] builds smem-opt, and runs a module of
# python/smem_dev in the caller's folder.
run_with_smem_opt() {
  provide_tools python3-venv
  provide_python
  [[ -f build/build.ninja ]] || configure build -DSMEM_BUILD_TESTS=OFF
  cmake --build build --target smem-opt >&2
  cd "$caller_dir"
  PATH=$root/build/bin:$PATH exec "$root/utils/run-python.sh" "smem_dev.$1" "${@:2}"
}
