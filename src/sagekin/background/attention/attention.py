"""Deciding, for each observation, whether it wakes the model, is kept, or is only counted."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass, field
from datetime import datetime
from typing import ClassVar

from sagekin.background.attention.allowance import Allowance
from sagekin.background.attention.observations import Observation, figure, sensor_of
from sagekin.background.attention.readings import HOURS_KEPT, Readings, Span
from sagekin.background.attention.states import States
from sagekin.background.attention.texts import Texts, mean_verdict
from sagekin.language.urgency import Embed
from sagekin.memory import salience
from sagekin.memory.salience import Appraisal, Scores
from sagekin.record import Record

WAKE_AT, KEEP_AT = 0.5, 0.2
WAKES_AN_HOUR, WAKES_AT_ONCE = 6, 20
"""As these are used up, the threshold rises towards 1."""
HABIT_HALF_LIFE = 3600
ESCALATION = 2.5
"""A reading this many times further out than the one last attended is news again."""
PEER_SECONDS = 1800
"""How long a reading can be checked against another source's."""
DISSENT = 4
"""A source is outvoted for an hour when its gap is this many times that of its peers."""
SILENT_SECONDS, SILENT_READINGS = 900, 10


@dataclass(frozen=True)
class Rollup:
    """All that is kept of an hour's dull observations, and all that attention learns from."""

    KIND: ClassVar[str] = "rollup"
    start: datetime
    readings: dict[str, tuple[int, float, float, float, float, float]] = field(default_factory=dict)
    """For each source, the fields of a `Span`."""
    states: dict[str, dict[str, int]] = field(default_factory=dict)
    texts: dict[str, int] = field(default_factory=dict)

    @property
    def counts(self) -> Counter[str]:
        counts = Counter(self.texts)
        counts.update({source: fields[0] for source, fields in self.readings.items()})
        counts.update({source: sum(seen.values()) for source, seen in self.states.items()})
        return counts


@dataclass
class _Habit:
    strength: float = 0.0
    at: float = 0.0
    ratio: float = 0.0


class Attention:
    def __init__(
        self,
        embed: Embed,
        contradicts: Callable[[str], bool],
        muted: Collection[str] = (),
        *,
        ranks: bool = True,
    ) -> None:
        """`contradicts` says whether a text goes against a held fact.

        `muted` dimensions of salience count for nothing. Unless it `ranks`, the first comers wake.
        """
        self.floor = WAKE_AT
        """The lowest threshold, which the mode sets."""
        self.credence: Mapping[str, float] = {}
        self.peers: Mapping[str, Sequence[str]] = {}
        """For a source, all those that measure the same thing, itself included."""
        self.weights = salience.weights_after([], muted)
        self.texts = Texts(embed)
        self._contradicts = contradicts
        self._muted = muted
        self._ranks = ranks
        self._readings: defaultdict[str, Readings] = defaultdict(Readings)
        self._states: defaultdict[str, States] = defaultdict(States)
        self._text_counts: Counter[str] = Counter()
        self._habits: defaultdict[str, _Habit] = defaultdict(_Habit)
        self._latest: dict[str, tuple[float, float]] = {}
        self._rewards: dict[str, float] = {}
        self._wakes = Allowance(WAKES_AN_HOUR / 3600, WAKES_AT_ONCE)
        self._start: datetime | None = None
        self._absorbed = 0
        self._last_in: dict[str, int] = {}

    def appraise(self, seen: Observation, now: datetime) -> Appraisal:
        """Score it, and learn from it."""
        source, value, moment = seen.source, seen.value, now.timestamp()
        self._start = self._start or now
        if not isinstance(value, str):
            readings = self._readings[source]
            scores = readings.score(value, now.hour, self._gap(source, value, moment))
            return self._habitual(
                source, Scores() if seen.harmless else scores, readings.ratio, moment
            )
        if not seen.is_text:
            scores = self._states[source].score(value, now.hour)
            return self._habitual(source, scores, 1.0, moment)
        self._text_counts[source] += 1
        scores, habit = self.texts.score(source, value, moment)
        scores = scores._replace(conflict=float(self._contradicts(value)))
        return self._decide(source, scores, habit, moment)

    def _habitual(self, source: str, scores: Scores, ratio: float, now: float) -> Appraisal:
        """While a source stays odd it stays habitual, so one incident is attended once."""
        scores = scores._replace(reward=self._rewards.get(source, 0.0))
        habit = self._habits[source]
        worn = habit.strength * 0.5 ** (max(0.0, now - habit.at) / HABIT_HALF_LIFE)
        is_more_of_the_same = ratio < ESCALATION * habit.ratio
        appraisal = self._decide(source, scores, worn if is_more_of_the_same else 0.0, now)
        if appraisal.wakes:
            self._habits[source] = _Habit(1.0, now, ratio)
        elif worn > WAKE_AT and salience.combined(scores, self.weights) > WAKE_AT:
            habit.strength, habit.at = 1.0, now
        return appraisal

    def _decide(self, source: str, scores: Scores, habit: float, now: float) -> Appraisal:
        credence = self.credence.get(source, 1.0)
        score = salience.combined(scores, self.weights) * (1 - habit) * credence
        threshold = self.floor + (1 - self.floor) * self._wakes.used(now) ** 2
        if not self._ranks:
            score = threshold = 0.0
        wakes = score >= threshold and self._wakes.take(now)
        return Appraisal.rounded(source, scores, score, habit, credence, threshold, wakes=wakes)

    def _gap(self, source: str, value: float, now: float) -> float:
        """Its distance from the middle of its peers, each measured from its own usual level."""
        self._latest[source] = (now, value)
        offsets = {}
        for peer in self.peers.get(source, ()):
            at, latest = self._latest.get(peer, (0.0, 0.0))
            if abs(now - at) < PEER_SECONDS and (centre := self._readings[peer].centre) is not None:
                offsets[peer] = latest - centre
        if source not in offsets:
            return 0.0
        return abs(offsets[source] - statistics.median(offsets.values()))

    def silences(
        self, now: datetime, excused: Collection[str] = ()
    ) -> Iterator[tuple[Observation, Appraisal]]:
        """Regular sources that have stopped, unless their sensor is `excused`. Each comes once."""
        for source, (at, _) in list(self._latest.items()):
            quiet = now.timestamp() - at
            rate = self._readings[source].fewest_an_hour if quiet > SILENT_SECONDS else 0
            if rate and quiet > SILENT_READINGS * 3600 / rate:
                del self._latest[source]
                if sensor_of(source) in excused:
                    continue
                seen = Observation(source, f"No reading has come for {quiet / 60:.0f} minutes.")
                scores = Scores(surprise=1.0, reward=self._rewards.get(source, 0.0))
                yield seen, self._decide(source, scores, 0.0, now.timestamp())

    def lose_track(self) -> None:
        """After a sleep or a jump of the clock, the gap since each reading says nothing."""
        self._latest.clear()

    def describe(self, seen: Observation) -> str:
        """A small model cannot tell which of two negative numbers is higher, so it is told."""
        if isinstance(seen.value, str) or not (usual := self._readings[seen.source].usual):
            return str(seen) if seen.is_text else f"It is {seen}."
        low, high = usual
        side = (
            "higher than" if seen.value > high else "lower than" if seen.value < low else "within"
        )
        span = " to ".join(dict.fromkeys(map(figure, usual)))
        return f"It is {seen}, {side} its usual {span}."

    # Learning

    def teach(self, verdicts: Sequence[tuple[Appraisal, str, bool]]) -> None:
        """All of the owner's feedback: what was appraised, its text, and whether it was wanted."""
        scored = [(Scores(**each.scores), good) for each, _, good in verdicts]
        self.weights = salience.weights_after(scored, self._muted)
        by_source: defaultdict[str, list[bool]] = defaultdict(list)
        for appraisal, _, good in verdicts:
            by_source[appraisal.source].append(good)
        self._rewards = {source: mean_verdict(each) for source, each in by_source.items()}
        sensed = self._readings.keys() | self._states.keys()
        self.texts.teach([(text, good) for a, text, good in verdicts if a.source not in sensed])

    def hour_ended(self, now: datetime) -> bool:
        start = self._start
        return start is not None and (start.date(), start.hour) != (now.date(), now.hour)

    def roll_up(self) -> Rollup | None:
        """Close the hour under way. None if nothing was observed in it."""
        if not self._start:
            return None
        spans = {source: each.open for source, each in self._readings.items() if each.open.count}
        rollup = Rollup(
            self._start,
            {source: _shortened(span) for source, span in spans.items()},
            {source: dict(each.open) for source, each in self._states.items() if each.open},
            dict(self._text_counts),
        )
        self._start, self._text_counts = None, Counter()
        self.absorb(rollup, live=True)
        return rollup

    def absorb(self, rollup: Rollup, *, live: bool = False) -> None:
        day, hour = rollup.start.toordinal(), rollup.start.hour
        for source, fields in rollup.readings.items():
            self._readings[source].absorb(_span(fields), day, hour, live=live)
        for source, counts in rollup.states.items():
            self._states[source].absorb(counts, hour)
        self._absorbed += 1
        self._last_in |= dict.fromkeys(rollup.counts, self._absorbed)
        for source in [s for s, at in self._last_in.items() if self._absorbed - at > HOURS_KEPT]:
            for kept in (self._last_in, self._readings, self._states, self._habits, self._latest):
                kept.pop(source, None)
            self.texts.drop(source)

    def corroborated(self, rollup: Rollup) -> dict[str, bool]:
        """Whether each source agreed with its peers in that hour. It takes three to outvote one."""
        spans = {source: _span(fields) for source, fields in rollup.readings.items()}
        verdicts = {}
        for source, span in spans.items():
            others = [spans[p] for p in self.peers.get(source, ()) if p in spans and p != source]
            if len(others) >= 2 and any(each.gap for each in (span, *others)):
                noise = statistics.median(max(each.gap, each.jump / 2) for each in others)
                verdicts[source] = span.gap <= DISSENT * (noise or 0.01 * abs(span.mean))
        return verdicts


def _span(fields: tuple[int, float, float, float, float, float]) -> Span:
    count, mean, low, high, jump, gap = fields
    return Span(count, mean, low, high, jump, gap)


def _shortened(span: Span) -> tuple[int, float, float, float, float, float]:
    count, *measures = astuple(span)
    mean, low, high, jump, gap = (float(f"{each:.7g}") for each in measures)
    return count, mean, low, high, jump, gap


def recent_counts(record: Record) -> dict[str, int]:
    """How many observations each source has made, in the rollups of about the last day."""
    counts: Counter[str] = Counter()
    for event in record.last(24, Rollup.KIND):
        counts.update(event.read(Rollup).counts if event.body else {})
    return dict(sorted(counts.items()))
