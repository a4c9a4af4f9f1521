"""How the engine runs on this machine: the defaults, or what `model tune` found to be faster."""

import logging
import os
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

import msgspec
from platformdirs import user_config_path

from sagekin.errors import InputError, ModelError
from sagekin.models.carriers import kernels
from sagekin.record.disk import write_whole

log = logging.getLogger(__name__)

BATCH_TOKENS = 128
"""llama.cpp notices a cancelled request between batches, so they are short."""
LONG_GUESS, SHORT_GUESS = 7, 3
"""With the token before it, a guess makes whole groups of four, which the engine reads fastest."""


@dataclass(frozen=True)
class Tuning:
    threads: Annotated[int, msgspec.Meta(ge=1)]
    batch: Annotated[int, msgspec.Meta(ge=16)] = BATCH_TOKENS
    guess: Annotated[int, msgspec.Meta(ge=0)] = 0
    """The tokens that are copied from the prompt as a guess, and checked in one step."""
    kernels: bool = False

    def __str__(self) -> str:
        parts = [f"{self.threads} threads", f"batches of {self.batch}"]
        parts += [f"guesses of {self.guess} tokens"] if self.guess else []
        return ", ".join(["faster kernels"] * self.kernels + parts)


def file() -> Path:
    """It belongs to the machine, so no home or backup carries it."""
    return user_config_path("sagekin") / "tuning.json"


def stock() -> Tuning:
    """As the engine runs with nothing of ours. Two threads on one core slow it down."""
    import psutil

    cores = usable_cores()
    return Tuning(min(cores, psutil.cpu_count(logical=False) or cores))


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def saved() -> Tuning | None:
    try:
        return msgspec.json.decode(file().read_bytes(), type=Tuning)
    except FileNotFoundError:
        return None
    except (OSError, msgspec.DecodeError) as error:
        log.warning("%s is not used (%s). `sagekin model tune` writes it anew.", file(), error)
        return None


def save(tuning: Tuning) -> None:
    file().parent.mkdir(parents=True, exist_ok=True)
    write_whole(file(), msgspec.json.encode(tuning))


def in_force(*, is_built_in: bool) -> Tuning:
    """It compiles the kernels, the first time that they are wanted."""
    tuned = saved()
    wanted = is_built_in and allows_kernels() and (not tuned or tuned.kernels)
    has_kernels = wanted and _have_kernels()
    # A wrong guess costs as much as reading it, so a slow reader guesses less.
    guess = LONG_GUESS if has_kernels else SHORT_GUESS if is_built_in else 0
    tuning = tuned or replace(stock(), guess=guess)
    threads = whole_number("SAGEKIN_THREADS", 0) or min(tuning.threads, usable_cores())
    return replace(tuning, threads=threads, kernels=has_kernels)


def allows_kernels() -> bool:
    return bool(whole_number("SAGEKIN_KERNELS", 1))


def _have_kernels() -> bool:
    try:
        return bool(kernels.obtain())
    except ModelError as error:
        log.debug("%s", error)  # `doctor` and `model tune` say it.
        return False


def whole_number(name: str, default: int) -> int:
    """From the environment."""
    value = os.environ.get(name) or str(default)
    if not value.isdecimal():
        raise InputError(f"{name} is {value!r}; it must be a whole number.")
    return int(value)
