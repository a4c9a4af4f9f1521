"""`model tune`: changing one thing about the engine at a time, and keeping what is faster."""

import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from sagekin.errors import InputError, ModelError
from sagekin.models import pool, speeds, weights
from sagekin.models.carriers import builds, kernels, tuning
from sagekin.models.carriers.builds import BUILT_IN, Setup
from sagekin.models.carriers.choice import ModelChoice
from sagekin.models.carriers.tuning import LONG_GUESS, SHORT_GUESS
from sagekin.models.speeds import Speeds

WORTH_IT = 1.08
"""A smaller gain may be chance, and the setup in hand is known to work."""
SECONDS_A_GIGABYTE = 60
Say = Callable[[str], object]


@dataclass(frozen=True)
class Trial:
    setup: Setup
    speeds: Speeds | None
    problem: str = ""
    """Why it cannot be used."""


@dataclass(frozen=True)
class Tuned:
    stock: Trial
    """The built-in engine as its makers ship it."""
    before: Trial
    after: Trial
    trials: list[Trial]
    seconds: float


def tune(choice: ModelChoice, say: Say) -> Tuned:
    """Nothing is changed until the end, so an interruption leaves the engine as it was."""
    if choice.scheme != "embedded":
        raise InputError(f"{choice.spec} runs on a server, so there is no engine here to tune.")
    started, here = time.monotonic(), weights.on_disk(choice.spec)
    minutes = max(1, round((here.stat().st_size / 1e9 if here else 2) * SECONDS_A_GIGABYTE / 60))
    say("Nothing is downloaded." if here else f"{choice.spec} is downloaded first.")
    if kernels.suit_this_processor() and not kernels.library().exists():
        say("Faster kernels are compiled for this processor, which takes a few seconds.")
    say(
        f"A few setups are then timed, in about {minutes} to {3 * minutes} minutes. Other busy "
        "programs spoil that. Ctrl-C stops it, and changes nothing."
    )
    trials = _Trials(weights.obtain(choice.spec), say)
    pool.stop_engines()
    stock = trials.of(Setup(BUILT_IN, tuning.stock()))
    try:
        before = trials.of(builds.in_force())
    except ModelError as error:
        before = Trial(Setup(builds.chosen().name, tuning.stock()), None, str(error))
    if not (best := trials.better(before, stock)).speeds:
        raise ModelError(stock.problem)
    for vary in (_engines, _guesses, _threads, _batches):
        for setup in vary(best.setup, say):
            best = trials.better(best, trials.of(setup))
    if best.setup.engine != builds.chosen().name:
        builds.choose(best.setup.engine)
    # Kernels that could not be tried have not lost, so a compiler that comes later brings them.
    were_tried = any(setup.tuning.kernels for setup in trials.done)
    tuning.save(best.setup.tuning if were_tried else replace(best.setup.tuning, kernels=True))
    pool.stop_engines()
    done = list(trials.done.values())
    return Tuned(stock, before, best, done, round(time.monotonic() - started))


@dataclass
class _Trials:
    model: Path
    say: Say
    done: dict[Setup, Trial] = field(default_factory=dict)

    def of(self, setup: Setup) -> Trial:
        if setup not in self.done:
            self.done[setup] = trial = self._timed(setup)
            self.say(f"{setup}: {trial.problem or trial.speeds}")
        return self.done[setup]

    def better(self, held: Trial, rival: Trial) -> Trial:
        if rival.problem or not rival.speeds:
            return held
        if held.problem or not held.speeds:
            return rival
        return rival if held.speeds.turn_seconds > WORTH_IT * rival.speeds.turn_seconds else held

    def _timed(self, setup: Setup) -> Trial:
        """The first that runs sets the standard for the answers."""
        try:
            with speeds.running(self.model, setup) as client:
                timed = speeds.measured(client)
        except ModelError as error:
            return Trial(setup, None, f"it does not run. {error}".strip())
        first = next((each.speeds for each in self.done.values() if each.speeds), timed)
        return Trial(setup, timed, "" if timed.right >= first.right else "it answers worse.")


def _engines(best: Setup, say: Say) -> Iterator[Setup]:
    """A llama-server that is installed may have been built for this processor, or for a GPU."""
    try:
        kernels.obtain()
        if not best.tuning.kernels and tuning.allows_kernels():
            yield Setup(BUILT_IN, replace(tuning.stock(), guess=LONG_GUESS, kernels=True))
    except ModelError as error:
        say(str(error))
    if (program := shutil.which("llama-server")) and best.engine == BUILT_IN:
        yield Setup(str(Path(program).absolute()), tuning.stock())


def _guesses(best: Setup, say: Say) -> Iterator[Setup]:
    for guess in (SHORT_GUESS, LONG_GUESS):
        yield replace(best, tuning=replace(best.tuning, guess=guess))


def _threads(best: Setup, say: Say) -> Iterator[Setup]:
    """Half may be faster where some cores are slow ones, or where memory is the limit."""
    physical = tuning.stock().threads
    for threads in sorted({physical, tuning.usable_cores(), physical // 2} - {0, 1}):
        yield replace(best, tuning=replace(best.tuning, threads=threads))


def _batches(best: Setup, say: Say) -> Iterator[Setup]:
    """A GPU gains from long batches, and is quick enough to be stopped between them."""
    with suppress(ModelError):
        batch = 512 if best.build.gpus() else 2 * tuning.BATCH_TOKENS
        yield replace(best, tuning=replace(best.tuning, batch=batch))
