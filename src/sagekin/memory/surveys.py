"""Evidence for a question that one record cannot answer: a period, a whole note, or a subject."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, time, timedelta
from pathlib import PurePath

from sagekin.language import intent, markup
from sagekin.language.times.periods import Period, spell
from sagekin.language.words import content_terms, name_terms
from sagekin.memory import documents, labels
from sagekin.memory.candidates import Filter
from sagekin.memory.documents import HEADING
from sagekin.memory.evidence import Evidence
from sagekin.memory.lookup import relevant
from sagekin.memory.quoting import as_read, voice_of
from sagekin.memory.recall import Hit, Recall
from sagekin.record import Record
from sagekin.record.database import EACH, each

PERIOD, WHOLE, SEARCH = "period", "whole note", "search"
MOST_PASSAGES = 600
"""That are fetched for a period or a subject. The model's budget mostly ends well before."""
SEARCHED, MENTIONS, SHORT_NOTE_WORDS = 40, 6, 400
SECTIONS_NAMED, LONGEST_DIARISED = 8, 14
ROUTINE_DAYS, ROUTINE_SHARE, NEARBY = 3, 1 / 3, timedelta(14)
"""Words that come back on this many of the nearby days, and this share, are a template's."""
FILLED_IN = 5
"""A passage that is mostly a template's is still routine with this many other words."""


@dataclass(frozen=True)
class Survey:
    kind: str
    subject: str
    evidence: tuple[Evidence, ...]
    """Most needed first."""
    passages: int
    """How many there are, which may be more than were fetched."""
    words: int = 0
    sections: dict[str, int] = field(default_factory=dict)
    """The first few of a note's headings, each with a passage under it."""
    routine: int = 0
    """How many of the `passages` were left out, since every day has much the same."""
    has_topic: bool = False
    """Whether it is for one side of a period, such as what was bought in it."""

    def with_look_up(self, found: Sequence[Evidence]) -> list[Evidence]:
        """A look-up also brings facts and later remarks. They are needed most, and read last."""
        had = {item.seq for item in self.evidence}
        more = [item for item in found if item.seq not in had or item.how == "fact"]
        return [*(replace(item, position=len(had)) for item in more), *self.evidence]


@dataclass(frozen=True)
class Surveyor:
    record: Record
    index: Recall

    def period(
        self, period: Period, topic: str, before_seq: int, *, is_fact: bool = False
    ) -> Survey:
        """What was written in it, and what speaks of a day in it. A file's own time is no date.

        The routine of daily notes is left out of several days, unless it may be what is asked for.
        """
        with self.record.reading() as db:
            seqs = documents.during(db, period, before_seq)
        matches = self._matches(topic, period, before_seq) if topic and seqs else {}
        wanted = sorted(seqs, key=lambda seq: -matches.get(seq, 0))
        if matches and is_fact and (period.last - period.first).days >= LONGEST_DIARISED:
            wanted = seqs = [seq for seq in wanted if seq in matches] or wanted
        if not matches:  # From every part of it alike.
            wanted = wanted[:: -(-len(seqs) // MOST_PASSAGES) or 1]
        hits = self.index.hits(dict.fromkeys(wanted[:MOST_PASSAGES], 0.0))
        hits.sort(key=lambda hit: (hit.time[:10], hit.source or "", hit.line or 0, hit.seq))
        usual, taken = self._usual_terms(period, before_seq), Counter[tuple[str, bool]]()
        routine = {hit.seq for hit in hits if hit.line and _is_routine(hit, usual)}
        # What sets a day apart comes last in it, where a small model heeds it.
        hits.sort(key=lambda hit: (hit.dated, hit.time[:10], hit.seq not in routine))
        wanted_terms, is_brief = set(content_terms(topic)), period.first < period.last
        is_asked_for = any(wanted_terms & set(_own_terms(h)) for h in hits if h.seq in routine)
        is_brief = is_brief and not (is_asked_for or is_fact or len(routine) == len(hits))
        hits = [hit for hit in hits if not (is_brief and hit.seq in routine)]
        ranked = []
        for item, hit in zip(_quoted(hits, PERIOD), hits, strict=True):
            taken[turn := (hit.time[:10], hit.seq in routine)] += 1
            ranked.append(((-matches.get(hit.seq, 0), turn[1], taken[turn]), item))
        evidence = tuple(item for _, item in sorted(ranked, key=lambda pair: pair[0]))
        left_out = len(routine) * is_brief
        return Survey(
            PERIOD, str(period), evidence, len(seqs), routine=left_out, has_topic=bool(matches)
        )

    def _usual_terms(self, period: Period, before_seq: int) -> set[str]:
        """Those that come back on many of the days around its end, as a template's do."""
        last = min(period.last, self.record.clock().date())
        around = replace(period, first=last - NEARBY, last=last + NEARBY)
        with self.record.reading() as db:
            seqs = documents.during(db, around, before_seq)[:MOST_PASSAGES]
        hits = [hit for hit in self.index.hits(dict.fromkeys(seqs, 0.0)) if hit.line and hit.dated]
        used = {(term, hit.time[:10]) for hit in hits for term in _own_terms(hit)}
        least = max(ROUTINE_DAYS, ROUTINE_SHARE * len({day for _, day in used}))
        return {term for term, days in Counter(term for term, _ in used).items() if days >= least}

    def is_diarised(self, period: Period) -> bool:
        """Whether it is short, and has so many daily notes that a look-up would miss some."""
        with self.record.reading() as db:
            days = documents.dated_days(db, period)
        if period.first == period.last:  # A day's own note is short, and any line may answer.
            return bool(days)
        return days >= ROUTINE_DAYS and (period.last - period.first).days < LONGEST_DIARISED

    def _matches(self, topic: str, period: Period, before_seq: int) -> dict[int, float]:
        """The passages that have a word of the topic, or that the reranker takes for an answer."""
        zone = self.record.clock().tzinfo
        after = datetime.combine(period.first, time(), zone)
        before = datetime.combine(period.last + timedelta(1), time(), zone)
        only = Filter(after, before, evidence_only=True, before_seq=before_seq)
        hits = relevant(self.index.search_deeply(topic, SEARCHED, only), content_terms(topic))
        return {hit.seq: hit.score for hit in hits}

    def named_note(self, question: str, before_seq: int, most_words: int) -> Survey | None:
        """Or one section of it. A short note comes with what other notes say of it."""
        with self.record.reading() as db:
            found = labels.named(db, question) or labels.named(db, question, headings=True)
            if not found or not _is_the_subject(found[0], question):
                return None
            whole = documents.document(db, found[0].document)
            headings = documents.sections(db, found[0].document)
            asked = set(name_terms(question)) - set(name_terms(whole.title))
            section = max(
                (name for name in headings if name_terms(name) and asked >= set(name_terms(name))),
                key=len,
                default=found[0].label if found[0].kind == HEADING else "",
            )
            seqs = headings.get(section, whole.passages)
            query = f"SELECT sum(length) FROM notes WHERE seq IN {EACH}"
            words = db.execute(query, (each(seqs),)).fetchone()[0] or 0
        hits = self.index.hits(dict.fromkeys(seqs if words <= most_words else seqs[:MENTIONS], 0.0))
        if words < SHORT_NOTE_WORDS:
            said = [
                w for w in found[0].label.split() if set(name_terms(w)) & set(name_terms(question))
            ]
            name = found[0].label if found[0].is_whole and len(said) > 1 else " ".join(said)
            hits += self._mentions(name or found[0].label, whole.source, before_seq)
        subject = f"{whole.title}, {section}" if section else whole.title
        first = {name: held[0] for name, held in list(headings.items())[:SECTIONS_NAMED]}
        return Survey(WHOLE, subject, _quoted(hits, WHOLE), len(hits), words, first)

    def _mentions(self, name: str, source: str, before_seq: int) -> list[Hit]:
        sought = re.compile(rf"(?<!\w){re.escape(name)}(?!\w)", re.I)
        only = Filter(evidence_only=True, before_seq=before_seq)
        hits = self.index.search(name, SEARCHED, only)
        others = [hit for hit in hits if hit.source != source and sought.search(hit.text)]
        return sorted(others[:MENTIONS], key=lambda hit: hit.time)

    def of_passages(self, seqs: Sequence[int]) -> Survey:
        hits = self.index.hits(dict.fromkeys(seqs, 0.0))
        return Survey(SEARCH, "", _quoted(hits, SEARCH), len(hits))

    def search(self, question: str, context: str, before_seq: int) -> Survey:
        """More than a look-up takes, for a subject or for a list that no table holds."""
        only = Filter(evidence_only=True, before_seq=before_seq)
        found = self.index.search_deeply(question, SEARCHED, only, context)
        hits = relevant(
            [hit for hit in found if hit.judgement is not None] or found, content_terms(question)
        )
        in_order = sorted(
            hits, key=lambda hit: (hit.time[:10], hit.source or "", hit.line or hit.seq)
        )
        quoted = {item.seq: item for item in _quoted(in_order, SEARCH)}
        return Survey(SEARCH, "", tuple(quoted[hit.seq] for hit in hits), len(hits))


def _is_the_subject(named: labels.Named, question: str) -> bool:
    """A note called Plan is not what "sum up the plan for the garden" is about."""
    subject = intent.unusual_terms(question, "whole")
    return 2 * len(set(name_terms(named.label)).intersection(subject)) >= len(subject)


def _own_terms(hit: Hit) -> list[str]:
    return [term for term in content_terms(hit.text[:2000]) if term.isalpha()]


def _is_routine(hit: Hit, usual: set[str]) -> bool:
    terms = _own_terms(hit)
    return (
        2 * len(usual.intersection(terms)) > len(terms) > 0 and len(set(terms) - usual) <= FILLED_IN
    )


def _quoted(hits: Sequence[Hit], how: str) -> tuple[Evidence, ...]:
    """A day or a note is named once, above its lines, and so is each section of a note."""
    evidence, last = [], None
    for position, hit in enumerate(hits):
        when, name = datetime.fromisoformat(hit.time), PurePath(hit.source or "").stem
        heading = [f"{when:%A} {spell(when)}"] if hit.dated else []
        said = markup.plain(as_read(hit, hit.text))
        if hit.title and not hit.speaker:
            heading += [hit.title.split(" / ")[0] if any(map(str.isalpha, name)) else "note"]
            section = hit.title.rpartition(" / ")[2] if " / " in hit.title else ""
            is_new = section and last != (hit.source, section)
            said, last = f"({section}) {said}" if is_new else said, (hit.source, section)
        elif hit.line and hit.dated and not hit.speaker:  # Such as a daily note's front matter.
            heading.append("note")
        else:
            said = f"{voice_of(hit)}: {said}"
        item = Evidence(hit.seq, said, hit.time, how, hit.score or None, hit.judgement)
        evidence.append(replace(item, heading=", ".join(heading), position=position))
    return tuple(evidence)
