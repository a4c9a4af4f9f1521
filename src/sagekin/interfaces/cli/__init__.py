"""The command line. Commands import what they need when they run, so that it starts fast."""

import os

from sagekin.interfaces.cli import memory, model, record, talk, upkeep
from sagekin.interfaces.cli.app import app

__all__ = ["app", "main", "memory", "model", "record", "talk", "upkeep"]


def main() -> None:
    # Nothing here multiplies large matrices in numpy, and starting its threads costs time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    app(prog_name="sagekin")
