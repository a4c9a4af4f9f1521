"""The command line. Commands import what they need when they run, so that it starts fast."""

import gc
import os

COLLECT_AFTER = 100_000
"""New objects. At Python's own 700, collecting takes a tenth of the time to start."""


def main() -> None:
    # Nothing here multiplies large matrices in numpy, and starting its threads costs time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(COLLECT_AFTER)
    from sagekin.interfaces.cli.app import app

    try:
        app(prog_name="sagekin")
    finally:
        gc.freeze()  # Or all that was loaded is walked once more on the way out.
