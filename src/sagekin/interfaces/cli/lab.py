"""Commands for the lab."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

import click

from sagekin.errors import SagekinError
from sagekin.interfaces.cli.app import WITHOUT, Call, app, command

if TYPE_CHECKING:
    from sagekin.lab.runs import Progress, Run, Setting

SHOWN = 12


@app.group()
def lab() -> None:
    """Train and test a throwaway agent in a small world.

    WORLD is a Gymnasium id such as MiniGrid-DoorKey-8x8-v0 or Taxi-v4, `chores`, or arc:FOLDER.
    """


def _setting_options(function: Callable[..., None]) -> Callable[..., None]:
    for option in (
        WITHOUT,
        click.option("--trials", type=click.IntRange(1, 10_000), default=100, help="Default: 100."),
        click.option("--seed", type=int, default=0, help="Chooses the episodes. Default: 0."),
        click.option("--steps", type=int, required=True, help="Of experience: moves, or chores."),
        click.argument("world"),
    ):
        function = option(function)
    return function


def _setting(call: Call, options: dict[str, Any]) -> "Setting":
    """Chores use the model of the agent in the home, if there is one. Nothing else is."""
    from sagekin.lab.runs import CHORES, Setting
    from sagekin.record.layout import RECORD

    has_model = options["world"] == CHORES and (call.home / RECORD).exists()
    return Setting(**options, model=call.agent().model if has_model else None)


@contextmanager
def _progress() -> Iterator["Progress"]:
    from tqdm import tqdm

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tqdm(bar_format="{desc} [{elapsed}]", leave=False, disable=None) as bar:

        def show(run: "Run") -> None:
            off = f", without {', '.join(run.without)}" if run.without else ""
            bar.desc = f"Seed {run.seed}{off}: {run.steps:,} steps, {run.trials} trials"
            bar.update()

        yield show


@command("run", group=lab)
@_setting_options
def run_(call: Call, **options: Any) -> None:
    """Gain experience, and then measure success on other seeds."""
    from sagekin.lab.runs import run

    with _progress() as show:
        result = run(_setting(call, options), show)
    call.show(result, *_lines(result))
    if result.interrupted:
        raise SagekinError("It was interrupted. That is as far as it came.")


def _lines(run: "Run") -> Iterator[str]:
    yield from run.learned[:SHOWN]
    if len(run.learned) > SHOWN:
        yield f"and {len(run.learned) - SHOWN} more, which --json lists"
    for name, game in run.games.items():
        yield f"{name}: {game['levels']} of {game['of']} levels, score {game['score']}"
    took = f"after {run.steps:,} steps ({run.seconds:.0f} s)"
    if games := run.games.values():
        levels, score = sum(g["levels"] for g in games), fmean(g["score"] for g in games)
        yield f"{levels} of {run.trials} levels, and a score of {score:.2f}, {took}."
    elif run.success_rate is None:
        yield f"No trial was reached {took}."
    else:
        yield f"Success on {run.trials} other seeds: {run.success_rate:.0%}, {took}."


@command(group=lab)
@_setting_options
@click.option("--seeds", type=click.IntRange(1, 1000), default=3, help="How many (3).")
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    default="ablation",
    metavar="DIR",
    help="For its files.",
)
def ablate(call: Call, seeds: int, out: Path, **options: Any) -> None:
    """Run it with each part off, and write a table and learning curves.

    --without chooses the parts. If it is interrupted, the same command goes on from there.
    """
    from sagekin.lab import ablation

    with _progress() as show:
        result = ablation.ablate(_setting(call, options), seeds, out, show)
    call.show(result, *ablation.table(result.rows), *(f"Wrote {file}" for file in result.files))
    if result.interrupted:
        raise SagekinError("It was interrupted. Finished runs are kept; run it again to go on.")
