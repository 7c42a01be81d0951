"""Layouts in NumPy, and kernels around the ops of a whole block."""
