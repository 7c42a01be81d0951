#!/usr/bin/env bash
# Writes two wheels that need no LLVM where they are installed; see docs/python.md.
# Usage: utils/build-wheel.sh DIR

# shellcheck source=utils/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"
source utils/wheels.sh

[[ $# == 1 && $1 != -* && -n $1 ]] || die "usage: utils/build-wheel.sh DIR"
target=$1
[[ $target == /* ]] || target=$caller_dir/$target
mkdir -p "$target"

provide_wheel_tools
finished=$wheel_dir/finished
rm -rf "$finished"
for part in core tools; do
  say "Building the $part wheel"
  build_wheel "$root/python/wheels/$part" "$finished"
done
for wheel in "$finished"/*.whl; do
  mv "$wheel" "$target"
  printf '%s\n' "$target/${wheel##*/}"
done
