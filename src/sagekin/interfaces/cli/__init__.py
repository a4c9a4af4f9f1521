"""The command line. Commands import what they need when they run, so that it starts fast."""

import os

from sagekin.interfaces.cli import (
    acts,
    card,
    doors,
    lab,
    law,
    learned,
    memory,
    model,
    record,
    routines,
    serving,
    skill,
    skill_record,
    talk,
    teaching,
    tools,
    upkeep,
    warden,
)
from sagekin.interfaces.cli.app import app

__all__ = [
    "acts",
    "app",
    "card",
    "doors",
    "lab",
    "law",
    "learned",
    "main",
    "memory",
    "model",
    "record",
    "routines",
    "serving",
    "skill",
    "skill_record",
    "talk",
    "teaching",
    "tools",
    "upkeep",
    "warden",
]


def main() -> None:
    # Nothing here multiplies large matrices in numpy, and starting its threads costs time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    app(prog_name="sagekin")
