"""Noticing a chore that the owner keeps asking for, and offering to do it unasked."""

import shlex
from collections.abc import Callable

from sagekin.learning import episodes
from sagekin.learning.episodes import Episode
from sagekin.record import Record

DAYS = 3
"""It is offered once, on the third day that the very same steps went well."""
DAILY_WITHIN, WEEKLY_WITHIN = 4, 35
"""Days from the first time to the third."""


def offer(record: Record, notify: Callable[[str, str, tuple[int, ...]], object], task: int) -> None:
    past = episodes.tasks(record)
    if not (past and past[0].task == task and (steps := _changes(past[0].episode))):
        return
    same = [each for each in past if each.good and _changes(each.episode) == steps]
    days = [event.when.date() for event in record.get(each.seq for each in same)]
    if len(set(days)) != DAYS or days.count(max(days)) > 1:
        return
    now, span = record.clock(), (max(days) - min(days)).days
    how_often = "day" if span <= DAILY_WITHIN else f"{now:%A}"
    if span <= WEEKLY_WITHIN:
        job = shlex.join([f"every {how_often} at {now:%H}:00", past[0].episode.request])
        notify(
            "Shall I do this by myself?",
            f"You have asked for the same chore on {DAYS} days. To have it done unasked, run: "
            f"sagekin schedule add {job}",
            tuple(each.seq for each in same),
        )


def _changes(episode: Episode) -> list[tuple[str, object]]:
    """None for a request that adds to a list or sets a reminder, which no one wants repeated."""
    made = [step for step in episode.deeds if step.kind != "look" and not step.failed]
    is_a_chore = all({"path", "source", "command"} & step.args.keys() for step in made)
    return [(step.tool, step.args) for step in made if is_a_chore]
