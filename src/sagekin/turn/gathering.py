"""What memory holds for a question that needs more than one record, by the question's scope."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sagekin.language import intent
from sagekin.language.excerpts import excerpt
from sagekin.language.times.periods import Period
from sagekin.memory import labels, tasks
from sagekin.memory.documents import VALUE
from sagekin.memory.evidence import Evidence
from sagekin.memory.quoting import quoted
from sagekin.memory.recall import Recall
from sagekin.memory.surveys import Survey, Surveyor
from sagekin.memory.tables.finding import table_of
from sagekin.memory.tables.results import Result
from sagekin.memory.tables.table import Table
from sagekin.record import Record
from sagekin.turn import scope as scopes
from sagekin.turn.budget import Budget
from sagekin.turn.conversation import leaned_on
from sagekin.turn.reading import Reading

MOST_NAMED, LINE_CHARACTERS = 200, 300
"""Of the passages behind a table, for a preview and for `why`."""
TOKENS_A_WORD = 1.4


@dataclass(frozen=True)
class Selection:
    table: Table
    question: str
    period: Period | None
    """One that it names, if the rows have no dates of their own to be narrowed by."""


Gathered = Survey | Selection | Result
"""Passages for the model to read, a table to choose from, or an answer that code has worded."""


@dataclass(frozen=True)
class Gatherer:
    record: Record
    index: Recall

    def gather(self, reading: Reading, budget: Budget) -> Gathered | None:
        """None if it is a look-up, or if memory has nothing of the kind that it names."""
        scope, seq = reading.scope, reading.heard.event.seq
        if scope.kind not in scopes.SURVEYS or reading.skill:
            return None
        surveyor = Surveyor(self.record, self.index)
        context = leaned_on(reading.heard.text, reading.history)
        if scope.kind in {scopes.OPEN, scopes.DONE}:
            with self.record.reading() as db:
                done = scope.kind == scopes.DONE
                if listed := tasks.listed(db, scope.question, scope.period, done=done):
                    return listed
        elif scope.kind == scopes.SELECTION and (selection := self._selection(reading, context)):
            return selection
        elif scope.kind == scopes.WHOLE and not scope.period:
            most = int(budget.whole / TOKENS_A_WORD)
            if note := surveyor.named_note(scope.question, seq, most):
                return note
            if context and (note := surveyor.named_note(context, seq, most)):
                return note
        return self.by_reading(reading) if reading.is_personal else None

    def by_reading(self, reading: Reading) -> Survey | None:
        """Where code has nothing to select from, the model reads the period or a wide search."""
        scope, seq = reading.scope, reading.heard.event.seq
        surveyor = Surveyor(self.record, self.index)
        if scope.period:
            topic = scope.question if intent.unusual_terms(scope.question, scopes.PERIOD) else ""
            survey = surveyor.period(scope.period, topic, seq)
            if survey.evidence or (scope.kind == scopes.PERIOD and not topic):
                return survey
        if scope.kind == scopes.PERIOD:
            return None
        context = leaned_on(reading.heard.text, reading.history)
        survey = surveyor.search(reading.heard.text, context, seq)
        return survey if survey.evidence else None

    def _selection(self, reading: Reading, context: str) -> Selection | None:
        scope = reading.scope
        question = f"{scope.question} {context}".strip()
        with self.record.reading() as db:
            if not (group := labels.group_for(db, question)):
                return None
            table = table_of(db, group, question)
        if group.kind == VALUE and group.strength < 1:
            return None
        if (period := scope.period) and 2 * sum(bool(r.day) for r in table.rows) > len(table.rows):
            rows = [r for r in table.rows if r.day and period.first <= r.day <= period.last]
            table, period = replace(table, rows=rows, name=f"{table.name} of {period}"), None
        return Selection(table, question, period)

    def evidence_of(self, gathered: Gathered) -> Sequence[Evidence]:
        if isinstance(gathered, Survey):
            return gathered.evidence
        if isinstance(gathered, Result):
            return self.quote(gathered.seqs)
        return self.quote([seq for row in gathered.table.rows[:MOST_NAMED] for seq in row.seqs])

    def quote(self, seqs: Sequence[int]) -> list[Evidence]:
        hits = self.index.hits(dict.fromkeys(seqs[:MOST_NAMED], 0.0))
        return [quoted(hit, excerpt(hit.text, (), LINE_CHARACTERS), "selected") for hit in hits]
