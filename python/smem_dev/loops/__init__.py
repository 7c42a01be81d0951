"""Random kernels that load tiles in a loop, to test multi-buffering."""
