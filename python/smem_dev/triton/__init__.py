"""Triton kernels for the tests, the benchmark and the kit. These need Triton."""
