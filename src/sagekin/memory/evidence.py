"""Choosing what a model is shown for a question: few records, and the right ones."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime

from sagekin.memory import candidates, facts, questions
from sagekin.memory.candidates import Filter
from sagekin.memory.excerpts import GAP, excerpt
from sagekin.memory.facts import OWNER, Fact, Topic
from sagekin.memory.grounding import CORRECTION
from sagekin.memory.periods import periods, spell
from sagekin.memory.recall import Hit, Recall
from sagekin.memory.words import content_terms, words
from sagekin.record import Record
from sagekin.record.database import EACH, each

CONSIDERED = 16
MOST_RECORDS = 6
# The reranker's logits and recall's scores, set by reading them on the benchmark's tuning notes.
UNRELATED, RELATED, THIN = -9.9, -7.5, 2.0
WEAK_SCORE = 0.45
SCORE_SHARE = 0.3
"""A record that scores less than this share of the best one is not worth its tokens."""
FIRST_CHARACTERS, OTHER_CHARACTERS = 600, 300
MAX_TOPICS = 2
CORRECTED_WITHIN_SECONDS = 900

_DRIFTS = re.compile(r"last|next|this|ago|yesterday|today|tonight|tomorrow", re.I)
_ASKS_HISTORY = re.compile(
    r"\b(?:before|after|previous\w*|used to|former\w*|first|earlier|old|ever|when|how long"
    r"|how many|did|was|were|history|so far)\b",
    re.I,
)


@dataclass(frozen=True)
class Evidence:
    """One line for a prompt. `seq` is the record that it quotes or rests on."""

    seq: int
    line: str
    time: str
    how: str
    """`match`, `second look`, `next turn` or `fact`."""
    score: float | None = None
    judgement: float | None = None
    derived_from: tuple[int, ...] = ()


class Gatherer:
    def __init__(self, record: Record, recall: Recall) -> None:
        self._record = record
        self._recall = recall

    def gather(self, text: str, asked: int, context: str, *, use_facts: bool) -> list[Evidence]:
        """Evidence for message `asked`, most needed first. `context` is what it leans on."""
        only = Filter(evidence_only=True, before_seq=asked)
        today = self._record.clock().date()
        implied = f"{context} {questions.words_of_change(text)}".strip()
        found = self._recall.search_deeply(text, CONSIDERED, only, implied)
        hits = [hit for hit in found if use_facts or hit.kind != "digest"]
        wanted = content_terms(f"{context} {text}")
        relevant = _relevant(hits, content_terms(text) or wanted)
        if questions.asks_only_when(text, today):
            relevant = hits
        chosen = [(hit, "match") for hit in relevant[:MOST_RECORDS]]
        if chosen and ((relevant[0].judgement or 0) < THIN or context):
            again = self._look_again(f"{context} {text}".strip(), relevant[0], only)
            chosen[1:1] = [(hit, "second look") for hit in again if hit not in relevant[:2]]
        chosen = self._with_next_turns(chosen, asked)

        with self._record.reading() as db:
            wrong = facts.retracted_quotes(db, (hit.seq for hit, _ in chosen))
        lines: dict[tuple[str, str], Evidence] = {}
        for hit, how in chosen:
            said = hit.text
            for quote in (quote for seq, quote in wrong if seq == hit.seq):
                said = said.replace(quote, GAP)
            if said.strip() != GAP:
                said = excerpt(said, wanted, OTHER_CHARACTERS if lines else FIRST_CHARACTERS)
                lines.setdefault((hit.time[:10], said), _quoted(hit, said, how))
        evidence = list(lines.values())
        return self._with_facts(text, context, evidence) if use_facts else evidence

    def _look_again(self, text: str, best: Hit, only: Filter) -> list[Hit]:
        """A record that says who my sister is does not say where she lives. Ask about the name."""
        asked = set(content_terms(text))
        names = questions.names(excerpt(best.text, asked, OTHER_CHARACTERS))
        new = " ".join([name for name in names if asked.isdisjoint(content_terms(name))][:3])
        covered = asked.intersection(content_terms(f"{best.speaker or ''} {best.text}"))
        if not (new and covered):
            return []
        rest = " ".join(word for word in words(text) if covered.isdisjoint(content_terms(word)))
        query, named = f"{new}: {rest}?", set(content_terms(new))
        hits = [
            hit
            for hit in self._recall.search(query, CONSIDERED, only, questions.words_of_change(rest))
            if hit.seq != best.seq and not named.isdisjoint(content_terms(hit.text))
        ]
        return sorted(self._recall.judge(query, hits), key=lambda hit: -hit.score)[:2]

    def _with_next_turns(self, chosen: list[tuple[Hit, str]], asked: int) -> list[tuple[Hit, str]]:
        """Open the turn that answers a question, and the note that corrects a slip."""
        opened = []
        with self._record.reading() as db:
            rows = candidates.rows_of(db, (hit.seq for hit, _ in chosen))
            for rank, (hit, how) in enumerate(chosen):
                opened.append((hit, how))
                if not (row := rows.get(hit.seq)):
                    continue
                soon = db.execute(
                    "SELECT n.seq FROM notes n, notes o WHERE o.seq = ? AND n.seq > o.seq"
                    " AND n.seq < o.seq + 8 AND n.origin = o.origin AND n.speaker IS o.speaker"
                    " AND n.time - o.time BETWEEN 0 AND ? ORDER BY n.seq LIMIT 1",
                    (hit.seq, CORRECTED_WITHIN_SECONDS),
                )
                after = self._recall.hits(dict.fromkeys((seq for (seq,) in soon), hit.score))
                after = [each for each in after if CORRECTION.match(each.text)]
                if rank == 0 and row.asks and row.next and not rows.get(row.next, row).echo:
                    after += self._recall.hits({row.next: hit.score})
                opened += [(each, "next turn") for each in after if each.seq < asked]
        return opened

    def _with_facts(self, text: str, context: str, evidence: list[Evidence]) -> list[Evidence]:
        """Say which value held at the time asked about, and drop the records of the others."""
        today = self._record.clock().date()
        named = periods(text, today)
        with self._record.reading() as db:
            topics = self._topics(f"{context} {text}", [each.seq for each in evidence[:2]])
            timelines = facts.timelines(db, topics)
        lines, stale, valid = [], set[int](), set[int]()
        for timeline in timelines.values():
            if named and not re.search(r"\b(?:before|after|since|until)\b", text, re.I):
                first, last = named[0].first, named[0].last
                shown = [fact for fact in timeline if fact.holds_during(first, last)]
                lines += [_stated(fact, f"During {named[0]}") for fact in shown]
            elif _ASKS_HISTORY.search(text):
                shown = timeline if len(timeline) > 1 else []
                lines += [_stated(fact, "") for fact in shown]
            else:
                shown = [fact for fact in timeline if fact.holds_during(today, today)]
                ended = [fact for fact in timeline if fact.valid_to and fact.valid_to <= today]
                seen = {each.seq for each in evidence}
                news = ended or any(seen.isdisjoint(fact.evidence) for fact in shown)
                lines += [_stated(fact, "Now") for fact in shown if news]
            if shown:
                valid.update(seq for fact in shown for seq in fact.evidence)
                stale.update(seq for fact in timeline for seq in fact.evidence)
        return lines + [each for each in evidence if each.seq not in stale - valid]

    def _topics(self, question: str, best: list[int]) -> list[Topic]:
        """Those that the question names, or failing that, those of the best record."""
        asked = set(content_terms(question))
        if not {"i", "my", "me", "we", "our"}.isdisjoint(words(question)):
            asked.add(facts.key_of(OWNER))
        with self._record.reading() as db:
            starts = " OR ".join(["subject BETWEEN ? AND ? || ' ~'"] * min(len(asked), 50)) or "0"
            rows = db.execute(
                f"SELECT DISTINCT subject, relation FROM claims WHERE {starts}",
                [term for term in sorted(asked)[:50] for _ in range(2)],
            )
            about = [topic for topic in rows if asked.issuperset(topic[0].split())]
            named = [topic for topic in about if asked.issuperset(topic[1].split())]
            supported = db.execute(
                f"SELECT DISTINCT subject, relation FROM claims WHERE evidence IN {EACH}",
                (each(best[:1]),),
            ).fetchall()
        return (named or [topic for topic in supported if topic in about])[:MAX_TOPICS]


def _relevant(hits: Sequence[Hit], wanted: Sequence[str]) -> list[Hit]:
    def bears(hit: Hit) -> bool:
        if hit.judgement is None or hit.judgement > RELATED:
            return True
        if hit.judgement > UNRELATED and hit.score > WEAK_SCORE:
            return True
        # The reranker reads only English, so shared words count too.
        label = hit.title or ""
        shared = set(wanted).intersection(
            content_terms(f"{label} {excerpt(hit.text, wanted, 2000)}")
        )
        return 2 * len(shared) >= len(wanted) > 0

    bearing = [hit for hit in hits if bears(hit)]
    return [hit for hit in bearing if hit.score >= SCORE_SHARE * bearing[0].score]


def _quoted(hit: Hit, said: str, how: str) -> Evidence:
    time = datetime.fromisoformat(hit.time)
    # A small model repeats "yesterday" years later, so it is given the day instead.
    for period in reversed(periods(said, time.date())):
        if period.relative and _DRIFTS.search(said, period.start, period.end):
            word = "on" if period.first == period.last else "in"
            said = f"{said[: period.start]}({word} {period}){said[period.end :]}"
    if hit.kind == "digest":
        voice = "summary of a conversation"
    elif hit.origin == "owner" and hit.speaker in {None, OWNER, "user"}:
        voice = "user"
    else:
        voice = hit.speaker or hit.title or "user's note"
    line = " ".join(f"[{spell(time)}] {voice[:60]}: {said}".split())
    return Evidence(hit.seq, line, hit.time, how, hit.score, hit.judgement)


def _stated(fact: Fact, when: str) -> Evidence:
    subject = "user" if fact.subject == OWNER else fact.subject
    until = f" until {spell(fact.valid_to)}" if fact.valid_to else " until now"
    label = when or f"From {spell(fact.valid_from)}{until}"
    line = f"[{label}] {subject}, {fact.relation}: {fact.value}"
    basis = fact.claims + fact.evidence
    return Evidence(fact.evidence[0], line, fact.valid_from.isoformat(), "fact", derived_from=basis)


def pack(
    evidence: Sequence[Evidence], count: Callable[[str], int], budget: int, room: int
) -> list[Evidence]:
    """What fits `budget` tokens, oldest first, with facts last.

    The best line may overrun the budget, but not the `room` left in the context.
    """
    packed: list[Evidence] = []
    for item in evidence:
        cost = count(f"{item.line}\n")
        if cost <= (min(budget, room) if packed else room):
            packed.append(item)
            budget, room = budget - cost, room - cost
    return sorted(packed, key=lambda item: (item.how == "fact", item.time, item.seq))
