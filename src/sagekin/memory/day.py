"""What the owner's calendars and notes hold for one day: its events, and the tasks that are due."""

import re
import sqlite3
from dataclasses import dataclass
from datetime import date, timedelta

from sagekin.memory.documents import read_details

CALENDAR_THREAD, EVENT, START, END, PLACE = "calendar", "event", "start", "end", "place"
"""The thread of an event's record within its file, and its fields."""
LONGEST_EVENT = timedelta(366)
_DUE = re.compile(r"(?:\bdue\b\W{0,3}|📅\ufe0f? ?|@)(\d{4}-\d\d-\d\d)", re.I)
"""As Dataview, Obsidian Tasks, todo.txt and TaskPaper write it."""


@dataclass(frozen=True)
class Line:
    seq: int
    """The event that it rests on, which `sagekin show` opens."""
    text: str


def events_on(db: sqlite3.Connection, day: date) -> list[Line]:
    """Those that last all day come first."""
    rows = db.execute(
        "SELECT seq, details FROM notes n JOIN passages USING (seq)"
        " WHERE n.day BETWEEN ? AND ? AND is_row AND thread = source || '#' || ?",
        ((day - LONGEST_EVENT).toordinal(), day.toordinal(), CALENDAR_THREAD),
    )
    found, today = {}, day.isoformat()
    for seq, packed in rows:
        fields = dict(read_details(packed).fields)
        start, end = fields.get(START, ""), fields.get(END, "")
        if start[:10] == today or (start and start[:10] < today <= end and end != f"{today} 00:00"):
            since, until = (each[11:] * (each[:10] == today) for each in (start, end))
            when = f"{since} to {until}" if since and until and since != until else since
            when = when or (f"Until {until}" if until else "All day")
            place = f", at {fields[PLACE]}" if PLACE in fields else ""
            found[since, f"{when}: {fields.get(EVENT, '')}{place}"] = seq
    return [Line(seq, text) for (_, text), seq in sorted(found.items())]


def tasks_due(db: sqlite3.Connection, day: date) -> list[Line]:
    """Those of the day's own note, and those with a due date up to it, the latest first."""
    rows = db.execute("SELECT seq, iif(dated, day, 0), details FROM passages WHERE has_tasks")
    found = []
    for seq, dated, packed in rows:
        for task in (each for each in read_details(packed).tasks if not each.done):
            said = _DUE.search(task.text)
            due = said[1] if said else day.isoformat() * (dated == day.toordinal())
            found += [(due, Line(seq, task.text))] * (bool(due) and due <= day.isoformat())
    return [item for _, item in sorted(found, key=lambda pair: pair[0], reverse=True)]
