"""The command line. Commands import what they need when they run, so that it starts fast."""

import gc
import os
import sys

from sagekin import platforms

COLLECT_AFTER = 100_000
"""New objects. At Python's own 700, collecting takes a tenth of the time to start."""


def main() -> None:
    # Nothing here multiplies large matrices in numpy, and starting its threads costs time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(COLLECT_AFTER)
    from sagekin.interfaces.cli.app import app

    try:
        if platforms.lacks_posix() and {"--version", "--help", "-h"}.isdisjoint(sys.argv):
            sys.exit(f"Error: {platforms.NOT_POSIX}")
        app(prog_name="sagekin")
    except ImportError as error:
        if not platforms.lacks_posix(error):
            raise
        sys.exit(f"Error: {platforms.NOT_POSIX}")
    finally:
        gc.freeze()  # Or all that was loaded is walked once more on the way out.
