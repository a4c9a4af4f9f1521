"""From an observation to the record: rolled up if dull, kept if not, and an errand if salient."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime

import numpy as np

from sagekin.background import errands
from sagekin.background.attention.allowance import Allowance
from sagekin.background.attention.attention import KEEP_AT, WAKE_AT, Attention, Rollup
from sagekin.background.attention.observations import Observation, sensor_of
from sagekin.background.attention.readings import HOURS_KEPT
from sagekin.background.modes import Mode
from sagekin.background.sensors.protocol import Comparison
from sagekin.background.triggers import Triggers
from sagekin.errors import ForgottenError
from sagekin.language.excerpts import excerpt
from sagekin.language.urgency import Vector
from sagekin.learning import feedback
from sagekin.learning.trust import Mark, Trust
from sagekin.memory import conflicts
from sagekin.memory.notes import Note
from sagekin.memory.recall import Recall
from sagekin.memory.salience import Appraisal
from sagekin.record import Draft, Record
from sagekin.record.settings import active
from sagekin.turn.messages import SENSOR, Errand

FLOORS: dict[Mode, float] = {"focus": 0.6, "rest": 0.6, "crisis": 0.8}
"""The salience that it takes to wake the agent, in the modes that ask more than usual."""
WORN_OUT = 0.7
"""A message that habit has worn down this far is only counted."""
KEPT_AN_HOUR, KEPT_AT_ONCE = 60, 200
"""Of observations that wake nothing."""
RELEARNED = 200
QUOTED_CHARACTERS = 500
_ASKED = (
    "A sensor, {source}, reports: {text}\n"
    "In one sentence, tell me what that may mean or what I should check."
)


class Noticer:
    def __init__(
        self, record: Record, triggers: Triggers, trust: Trust, attention: Callable[[], Attention]
    ) -> None:
        """`attention` makes one that has learned nothing yet."""
        self._record = record
        self._triggers = triggers
        self._trust = trust
        self._fresh_attention = attention
        self._kept = Allowance(KEPT_AN_HOUR / 3600, KEPT_AT_ONCE)
        self.attention = attention()

    def restore(self) -> None:
        """Learn again from the record alone, as at a start and after anything is forgotten."""
        self.attention = attention = self._fresh_attention()
        for event in self._record.last(HOURS_KEPT, Rollup.KIND):
            if event.body:
                attention.absorb(event.read(Rollup))
        appraised = (each.parents[0] for each in self._record.last(RELEARNED, Appraisal.KIND))
        for event in self._record.get(appraised):
            if event.holds(Note) and (note := event.read(Note)).source and note.ref is None:
                attention.texts.score(note.source, note.text, event.when.timestamp())
        self.reconsider()

    def reconsider(self) -> None:
        """Take in the owner's feedback, and what each source has earned."""
        attention, groups = self.attention, active(self._record, Comparison).values()
        attention.teach(feedback.on_appraisals(self._record))
        attention.peers = {source: each.sources for each in groups for source in each.sources}
        attention.credence = {
            name: each.hope for name, each in self._trust.tallies("sensor").items()
        }

    def notice(self, seen: Observation, mode: Mode) -> None:
        now = self._record.clock()
        self.close_hour(now)
        self.attention.floor = FLOORS.get(mode, WAKE_AT)
        self._keep(seen, self.attention.appraise(seen, now), self._triggers.set_off_by(seen))

    def notice_silences(self, down: Sequence[str]) -> None:
        """A sensor that is `down` was reported once, and need not be for each of its sources."""
        excused = set(map(sensor_of, down))
        for seen, appraisal in self.attention.silences(self._record.clock(), excused):
            self._keep(seen, appraisal, [])

    def close_hour(self, now: datetime | None = None) -> None:
        """Write the hour's rollup if it has ended by `now`, and with no `now` in any case."""
        if now and not self.attention.hour_ended(now):
            return
        if rollup := self.attention.roll_up():
            event = self._record.add(Draft(rollup, "sensor", SENSOR, rollup.start))
            verdicts = self.attention.corroborated(rollup).items()
            marks = [Mark(source, "sensor", "veracity", agreed) for source, agreed in verdicts]
            self._trust.testify(marks, (event.seq,))
            self.reconsider()

    def _keep(self, seen: Observation, appraisal: Appraisal, orders: Sequence[int]) -> None:
        is_news = appraisal.habit < WORN_OUT if seen.is_text else appraisal.salience >= KEEP_AT
        now = self._record.clock().timestamp()
        if not (appraisal.wakes or orders or (is_news and self._kept.take(now))):
            return
        source, reading = seen.source, None if seen.is_text else str(seen)
        note = Note(text=self.attention.describe(seen), title=source, source=source, ref=reading)
        text = " ".join(excerpt(note.text, (), QUOTED_CHARACTERS).split())
        with suppress(ForgottenError), self._record.writing():
            parents = (seen.about,) if seen.about else ()
            seq = self._record.add(Draft(note, "sensor", SENSOR, parents=parents)).seq
            self._record.add(Draft(appraisal, "agent", "agent", parents=(seq,)))
            tally = self._trust.tally(source, "sensor")
            doubt = f"Trust in {source} is low: {tally}." if tally.is_low else ""
            for order in orders:
                self._triggers.on_report(order, seq, source, text, doubt)
            if appraisal.wakes and not orders:
                errand = Errand(
                    text=_ASKED.format(source=source, text=text),
                    title=f"{source}: {text}",
                    asker=SENSOR,
                    topic=f"{source.partition(':')[2]} {text if seen.is_text else ''}".strip(),
                    salience=appraisal.salience,
                )
                errands.add(self._record, errand, (seq,))


def embedded(index: Recall, texts: Sequence[str]) -> Vector:
    """With no embedder every text is new and calm, and only exact repeats habituate."""
    embedder = index.encoder()
    return embedder.embed(texts) if embedder else np.zeros((len(texts), 1), np.float32)


def contradicts(record: Record, text: str) -> bool:
    with record.reading() as db:
        return conflicts.contradicts(db, text, record.clock().date())
