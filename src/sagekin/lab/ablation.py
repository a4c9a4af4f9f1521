"""Runs with each part off, over several seeds, written as a table and a picture."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean, stdev

import msgspec

from sagekin.errors import InputError
from sagekin.lab.runs import Progress, Run, Setting, parts_of, run
from sagekin.record import disk

RUNS, TABLE, PICTURE = "runs.json", "table.md", "curves.png"


@dataclass(frozen=True)
class Row:
    """The mean success over seeds, with its 95% interval (Student's t) if there are two or more."""

    variant: str
    seeds: int
    success_rate: float
    low: float | None
    high: float | None
    seconds: float


@dataclass(frozen=True)
class Ablation:
    rows: list[Row]
    files: list[Path]
    interrupted: bool


@dataclass(frozen=True)
class _Saved:
    setting: tuple[str, int, int]
    runs: list[Run]
    version: int = 1
    """In version 1, to switch off `hypotheses` removed the whole learner."""


def ablate(setting: Setting, seeds: int, folder: Path, on_progress: Progress) -> Ablation:
    """Each run is saved as it ends. The same command with the same folder goes on from there."""
    try:
        import matplotlib  # noqa: F401
    except ImportError:
        raise InputError("That needs an extra. In sagekin's folder: pip install '.[lab]'") from None
    saved, interrupted = _opened(setting, folder / RUNS), False
    parts = setting.without or parts_of(setting.world)
    variants = dict.fromkeys([(), *((part,) for part in parts), parts])
    done = {(each.seed, each.without) for each in saved.runs}
    wanted = [(setting.seed + nth, without) for nth in range(seeds) for without in variants]
    for seed, without in (each for each in wanted if each not in done):
        result = run(replace(setting, seed=seed, without=without, curve=True), on_progress)
        if interrupted := result.interrupted:
            break
        saved.runs.append(replace(result, learned=[]))
        folder.mkdir(parents=True, exist_ok=True)
        disk.write_whole(folder / RUNS, msgspec.json.encode(saved))
    grouped = defaultdict(list)
    for each in saved.runs:
        grouped[f"without {', '.join(each.without)}" if each.without else "all on"].append(each)
    rows = [_row(*each) for each in grouped.items()]
    if rows:
        title = f"{setting.world}, {setting.steps:,} steps"
        disk.write_whole(folder / TABLE, "\n".join([f"# {title}", "", *table(rows), ""]).encode())
        _draw(grouped, title, folder / PICTURE)
    return Ablation(rows, [folder / name for name in (TABLE, PICTURE, RUNS) if rows], interrupted)


def table(rows: Sequence[Row]) -> list[str]:
    lines = [
        "| Variant | Seeds | Success | 95% interval | Seconds a run |",
        "|---|---|---|---|---|",
    ]
    for row in rows:
        interval = "" if row.low is None else f"{row.low:.1%} to {row.high:.1%}"
        cells = (row.variant, row.seeds, f"{row.success_rate:.1%}", interval, f"{row.seconds:.0f}")
        lines.append(f"| {' | '.join(map(str, cells))} |")
    return lines


def _opened(setting: Setting, file: Path) -> _Saved:
    fresh = _Saved((setting.world, setting.steps, setting.trials), [], version=2)
    try:
        saved = msgspec.json.decode(file.read_bytes(), type=_Saved) if file.exists() else fresh
    except msgspec.DecodeError:
        saved = None
    if not saved or saved.setting != fresh.setting:
        raise InputError(f"{file} is not of this world, steps and trials. Choose another --out.")
    if saved.version != fresh.version:
        raise InputError(
            f"{file} is of an earlier release, whose parts differ. Choose another --out."
        )
    return saved


def _row(variant: str, runs: Sequence[Run]) -> Row:
    from scipy import stats

    rates = [each.success_rate or 0.0 for each in runs]
    mean, low, high = fmean(rates), None, None
    if len(rates) > 1:
        spread = float(stats.t.ppf(0.975, len(rates) - 1)) * stdev(rates) / len(rates) ** 0.5
        low, high = max(0.0, mean - spread), min(1.0, mean + spread)
    return Row(variant, len(runs), mean, low, high, fmean(each.seconds for each in runs))


def _draw(grouped: dict[str, list[Run]], title: str, file: Path) -> None:
    """A line is the mean over seeds, and its band their range."""
    import numpy as np
    from matplotlib.figure import Figure

    figure = Figure((7, 4), 110, layout="constrained")
    axes = figure.subplots()
    for (variant, runs), style in zip(grouped.items(), ["-", "--", "-.", ":"] * 9, strict=False):
        steps, rates = np.array([each.curve for each in runs]).reshape(len(runs), -1, 2).T
        [line] = axes.plot(steps.mean(1), rates.mean(1), style, marker=".", label=variant)
        band = (steps.mean(1), rates.min(1), rates.max(1))
        axes.fill_between(*band, color=line.get_color(), alpha=0.15)
    axes.set(xlabel="steps of experience", ylabel="success", ylim=(-0.03, 1.03))
    axes.set_title(title, parse_math=False)
    axes.legend(fontsize="small")
    figure.savefig(file)
