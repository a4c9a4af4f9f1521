"""The open or the finished tasks in the owner's notes, listed by code."""

import sqlite3
from collections import Counter
from collections.abc import Collection
from datetime import date
from pathlib import PurePath
from typing import NamedTuple

from sagekin.language import intent
from sagekin.language.plurals import counted
from sagekin.language.times.periods import Period
from sagekin.language.words import content_terms, name_terms
from sagekin.memory import labels
from sagekin.memory.documents import read_details
from sagekin.memory.labels import GROUPS
from sagekin.memory.tables.results import MOST_LISTED, Result
from sagekin.record.database import EACH, each

TASK_CHARACTERS = 200
TOPIC_SHARE = 0.3
"""A word that more than this share of the tasks hold, such as "task" itself, is not a topic."""


class _Found(NamedTuple):
    source: str
    seq: int
    text: str


def listed(
    db: sqlite3.Connection, question: str, period: Period | None, today: date, *, done: bool
) -> Result | None:
    """Within the note, folder, tag or period that it names. None if no note has any task."""
    if not db.execute("SELECT 1 FROM passages WHERE has_tasks LIMIT 1").fetchone():
        return None
    within, where = _scope(db, question)
    days = (period.first.toordinal(), period.last.toordinal()) if period else (None, None)
    # What is open in a note with no date is open today.
    is_current = bool(period and not done and period.first <= today <= period.last)
    rows = db.execute(
        "SELECT source, seq, details FROM passages JOIN documents ON id = document WHERE has_tasks"
        f" AND (? OR id IN {EACH}) AND (? OR iif(dated, day BETWEEN ? AND ?, ?))"
        " ORDER BY iif(dated, -day, 0), source, line, seq",
        (not within, each(within), not period, *days, is_current),
    )
    tasks = [
        _Found(source, seq, task.text)
        for source, seq, packed in rows
        for task in read_details(packed).tasks
        if task.done == done
    ]
    where += f" in {'undated notes and ' * is_current}notes of {period}" if period else ""
    kind = "finished task" if done else "open task"
    if topical := [] if within else _on_topic(tasks, question):
        heading = f"{len(topical):,} of your {counted(len(tasks), kind)}{where} fit those words:"
        return _worded(heading, topical)
    if not tasks:
        return Result(f"There are no {kind}s{where or ' in your notes'}.", ())
    return _worded(f"You have {counted(len(tasks), kind)}{where}:", tasks)


def _scope(db: sqlite3.Connection, question: str) -> tuple[Collection[int], str]:
    """A note called Todo, or a tag #task, does not narrow a question about all the to-dos."""
    with_tasks = {id_ for (id_,) in db.execute("SELECT document FROM passages WHERE has_tasks")}
    for each_ in labels.named(db, question):
        is_meant = each_.is_whole or set(name_terms(each_.label)) >= set(_subject(question))
        if each_.document in with_tasks and is_meant and not _means_tasks(each_.label):
            return {each_.document}, f" in {each_.label}"
    group = labels.group_for(db, question, loosely=False)
    is_group = group and group.kind in GROUPS and not _means_tasks(group.label)
    if group and is_group and not with_tasks.isdisjoint(group.documents):
        return group.documents, f" in {group.label}"
    return (), ""


def _means_tasks(label: str) -> bool:
    return intent.purpose_of_list(label) == "tasks"


def _subject(question: str) -> list[str]:
    return intent.unusual_terms(question, "open", "done")


def _on_topic(tasks: list[_Found], question: str) -> list[_Found]:
    """Those that hold the most of its words."""
    shared = Counter[_Found]()
    for term in _subject(question):
        found = [t for t in tasks if term in t.text.lower() and term in content_terms(t.text)]
        shared.update(set(found) if len(found) <= max(1, TOPIC_SHARE * len(tasks)) else ())
    most = max(shared.values(), default=1)
    return [task for task in tasks if shared[task] == most]


def _worded(heading: str, tasks: list[_Found]) -> Result:
    lines, shown = [heading], tasks[:MOST_LISTED]
    lines += [f"- {task.text[:TASK_CHARACTERS]} ({PurePath(task.source).stem})" for task in shown]
    if more := len(tasks) - len(shown):
        lines.append(f"And {more:,} more. Name a note, a folder or a period to narrow it.")
    return Result("\n".join(lines), tuple(dict.fromkeys(task.seq for task in shown)))
