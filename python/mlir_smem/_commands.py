"""The commands `smem-opt` and `smem-run`, which share the package's copy of MLIR."""

import os
import signal
import sys
from collections.abc import Callable

from mlir_smem._optional import tools


def _call(main: Callable[[list[bytes]], int]) -> int:
    # Python's handlers would run only once the command has ended.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored, signal.SIG_DFL)
    return main(list(map(os.fsencode, sys.argv)))


def opt() -> int:
    return _call(tools.opt_main)


def run() -> int:
    return _call(tools.run_main)
