"""What memory holds for a question that needs more than one record, by the question's scope."""

import sqlite3
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

from sagekin.language import intent
from sagekin.language.excerpts import excerpt
from sagekin.language.times.periods import Period
from sagekin.language.times.spans import compared_with
from sagekin.language.words import name_terms
from sagekin.memory import labels, tasks
from sagekin.memory.evidence import Evidence
from sagekin.memory.labels import Group
from sagekin.memory.lookup import LONG_PERIOD
from sagekin.memory.quoting import quoted
from sagekin.memory.recall import Recall
from sagekin.memory.surveys import Survey, Surveyor
from sagekin.memory.tables import catalog
from sagekin.memory.tables.finding import table_of
from sagekin.memory.tables.results import Result, filled_in
from sagekin.memory.tables.table import Table
from sagekin.record import Record
from sagekin.turn import scope as scopes
from sagekin.turn.budget import Budget
from sagekin.turn.conversation import leaned_on
from sagekin.turn.reading import Reading
from sagekin.turn.scope import Scope

MOST_NAMED, LINE_CHARACTERS = 200, 300
"""Of the passages behind a table, for a preview and for `why`."""
FEW_NOTES, OPENING_PASSAGES = 6, 2
TOKENS_A_WORD = 1.4


@dataclass(frozen=True)
class Selection:
    question: str
    """With the words that it leans on."""
    is_named: bool
    """Whether the question's own words led to a table, and not only their meaning."""
    is_a_group: bool
    """Whether they name a folder, a tag or a table, and not just a property or a value."""
    table: Callable[[], tuple[Table, Period | None]]
    """With the period that the question names, if the rows have no dates to be narrowed by."""
    rivals: Callable[[], list[Table]] = list
    """The same table for another period, which the question compares with the first."""


Gathered = Survey | Selection | Result
"""Passages for the model to read, a table to choose from, or an answer that code has worded."""


@dataclass(frozen=True)
class Gatherer:
    record: Record
    index: Recall

    def gather(self, reading: Reading, budget: Budget) -> Gathered | None:
        """None if it is a look-up, or if memory has nothing of the kind that it names."""
        scope, seq = reading.scope, reading.heard.event.seq
        if reading.skill:
            return None
        context = leaned_on(reading.text, reading.history)
        if scope.kind in {scopes.OPEN, scopes.DONE}:
            with self.record.reading() as db:
                done, today = scope.kind == scopes.DONE, self.record.clock().date()
                if listed := tasks.listed(db, scope.question, scope.period, today, done=done):
                    return listed
        surveyor, most = Surveyor(self.record, self.index), int(budget.whole / TOKENS_A_WORD)
        if scope.kind == scopes.WHOLE and not scope.period:
            for question in filter(None, [scope.question, context]):
                if note := surveyor.named_note(question, seq, most):
                    return note
        if reading.is_personal and (listed := self._property_in_a_period(scope)):
            return listed
        selection = self._selection(reading, context) if scope.may_be(scopes.SELECTION) else None
        # "What is in my pantry?" asks for a list, which is one note's own.
        is_a_list = scope.kind == scopes.SELECTION and not scope.period
        with self.record.reading() as db:
            may_be_a_note = is_a_list and not labels.named_group(db, scope.question)
        note = surveyor.named_note(scope.question, seq, most) if may_be_a_note else None
        return note or selection or (self._by_reading(reading) if reading.is_personal else None)

    def _property_in_a_period(self, scope: Scope) -> Result | None:
        """Where "what did I buy last week?" is all in `bought`, code lists that and drops none."""
        subject = set(intent.unusual_terms(scope.question, scopes.PERIOD))
        if not (scope.period and scope.kind in {scopes.PERIOD, scopes.FACT} and len(subject) == 1):
            return None
        with self.record.reading() as db:
            group = labels.property_called(db, subject.pop())
        table, left = self._table(scope, group) if group else (None, None)
        return (
            filled_in(table, group.label.lower(), scope.period)
            if group and table and not left
            else None
        )

    def instead_of(self, unfit: Selection, reading: Reading) -> Survey | None:
        """A few notes that the question names are read, though no column holds what it asks."""
        table = unfit.table()[0]
        if not (unfit.is_named and table.unit == "note" and 1 < len(table.rows) <= FEW_NOTES):
            return self._by_reading(reading)
        seqs = [seq for row in table.rows for seq in row.seqs[:OPENING_PASSAGES]]
        return Surveyor(self.record, self.index).of_passages(seqs)

    def _by_reading(self, reading: Reading) -> Survey | None:
        """Where code has nothing to select from, the model reads the period or a wide search."""
        scope, seq = reading.scope, reading.heard.event.seq
        surveyor = Surveyor(self.record, self.index)
        if scope.kind == scopes.FACT and scope.period and surveyor.is_diarised(scope.period):
            return surveyor.period(scope.period, scope.question, seq, is_fact=True)
        if scope.kind not in scopes.SURVEYS:
            return None
        if scope.period:
            topic = scope.question if intent.unusual_terms(scope.question, scopes.PERIOD) else ""
            survey = surveyor.period(scope.period, topic, seq, is_fact=scope.kind != scopes.PERIOD)
            is_long = (scope.period.last - scope.period.first).days >= LONG_PERIOD
            if is_long and topic and not survey.has_topic and scope.kind != scopes.PERIOD:
                return None  # A note on the subject is likelier to tell than a whole year's diary.
            if survey.evidence or (scope.kind == scopes.PERIOD and not topic):
                return survey
        if scope.kind == scopes.PERIOD or not scope.is_plainly_its_kind:
            return None
        context = leaned_on(reading.text, reading.history)
        survey = surveyor.search(reading.text, context, seq)
        return survey if survey.evidence else None

    def _selection(self, reading: Reading, context: str) -> Selection | None:
        scope = reading.scope
        question = f"{scope.question} {context}".strip()
        with self.record.reading() as db:
            if scope.kind != scopes.SELECTION and not _names_a_group(db, scope.question, reading):
                return None
            guess = catalog.named_by(db, question)
            if not (group := catalog.nearest(db, question, guess)):
                return None
        is_a_group = bool(guess and guess.kind in labels.GROUPS)
        table = cache(partial(self._table, scope, group))
        return Selection(
            question, bool(guess), is_a_group, table, partial(self._rivals, reading, group)
        )

    def _rivals(self, reading: Reading, group: Group) -> list[Table]:
        scope, today = reading.scope, self.record.clock().date()
        if not (scope.period and (other := compared_with(scope.period, scope.question, today))):
            return []
        table, left = self._table(replace(scope, period=other), group)
        return [] if left else [table]

    def _table(self, scope: Scope, group: Group) -> tuple[Table, Period | None]:
        with self.record.reading() as db:
            table = table_of(db, group, scope.question)
        asked = set(name_terms(scope.question))
        if any(
            asked.intersection(name_terms(c)) and table.kind(c) == "date" for c in table.columns
        ):
            return table, scope.period  # "Finished in May" is not about when the note was made.
        if (period := scope.period) and 2 * sum(bool(r.day) for r in table.rows) > len(table.rows):
            rows = [r for r in table.rows if r.day and period.first <= r.day <= period.last]
            return replace(table, rows=rows, name=f"{table.name} of {period}"), None
        return table, period

    def evidence_of(self, gathered: Gathered) -> Sequence[Evidence]:
        if isinstance(gathered, Survey):
            return gathered.evidence
        if isinstance(gathered, Result):
            return self.quote(gathered.seqs)
        rows = gathered.table()[0].rows
        return self.quote([seq for row in rows[:MOST_NAMED] for seq in row.seqs])

    def quote(self, seqs: Sequence[int]) -> list[Evidence]:
        hits = self.index.hits(dict.fromkeys(seqs[:MOST_NAMED], 0.0))
        return [quoted(hit, excerpt(hit.text, (), LINE_CHARACTERS), "selected") for hit in hits]


def _names_a_group(db: sqlite3.Connection, question: str, reading: Reading) -> bool:
    """Only the vault tells that "which essays are for history" is about the owner's own."""
    if reading.scope.kind not in {scopes.OTHER, scopes.FACT, scopes.WHOLE} or reading.wants_writing:
        return False
    group = labels.group_for(db, question, loosely=False)
    is_one_note = any(each.is_whole for each in labels.named(db, question))
    return bool(group and group.is_named and not (is_one_note or reading.is_surely("general")))
