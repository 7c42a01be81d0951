"""Programs, checks and benchmarks for `--smem-assign-spaces`."""
