"""Choosing what a model is shown for a question: few records, and the right ones."""

import re
from collections.abc import Sequence
from datetime import datetime

from sagekin.language import questions, remarks
from sagekin.language.excerpts import GAP, excerpt
from sagekin.language.times.periods import drifts, periods, spell
from sagekin.language.words import content_terms, words
from sagekin.memory import candidates, facts
from sagekin.memory.candidates import Filter
from sagekin.memory.evidence import Evidence
from sagekin.memory.fact_evidence import with_facts
from sagekin.memory.facts import OWNER
from sagekin.memory.recall import Hit, Recall, shortened
from sagekin.record import Record

CONSIDERED = 16
MOST_RECORDS = 6
# The reranker's logits and recall's scores, set by reading them on the benchmark's tuning notes.
UNRELATED, RELATED, THIN = -9.9, -7.5, 2.0
WEAK_SCORE = 0.45
SCORE_SHARE = 0.3
"""A record that scores less than this share of the best one is not worth its tokens."""
FIRST_CHARACTERS, OTHER_CHARACTERS = 600, 300
CORRECTED_WITHIN_SECONDS = 900

_LIKE_A_RECORD = re.compile(r"\[(\s*\d{1,2}\s+\w+\s+\d{4}\s*)\]")


class Selector:
    def __init__(
        self, record: Record, recall: Recall, *, salient: bool = True, use_facts: bool = True
    ) -> None:
        self._use_facts = use_facts
        self._salient = salient
        self._record = record
        self._recall = recall

    def select(self, text: str, asked: int, context: str = "") -> list[Evidence]:
        """Evidence for message `asked`, most needed first. `context` is what it leans on."""
        text, context = shortened(text), shortened(context)
        only = Filter(evidence_only=True, before_seq=asked, salient=self._salient)
        today = self._record.clock().date()
        implied = f"{context} {questions.words_of_change(text)}".strip()
        found = self._recall.search_deeply(text, CONSIDERED, only, implied)
        hits = [hit for hit in found if self._use_facts or hit.kind != "digest"]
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
        if not self._use_facts:
            return evidence
        with self._record.reading() as db:
            return with_facts(db, text, context, evidence, today)

    def quote(self, seqs: Sequence[int], how: str) -> list[Evidence]:
        hits = self._recall.hits(dict.fromkeys(seqs, 0.0))
        return [_quoted(hit, excerpt(hit.text, (), OTHER_CHARACTERS), how) for hit in hits]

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
                after = [each for each in after if remarks.corrects_a_slip(each.text)]
                if rank == 0 and row.asks and row.next and not rows.get(row.next, row).echo:
                    after += self._recall.hits({row.next: hit.score})
                opened += [(each, "next turn") for each in after if each.seq < asked]
        return opened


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
        if drifts(period, said):
            word = "on" if period.first == period.last else "in"
            said = f"{said[: period.start]}({word} {period}){said[period.end :]}"
    if hit.kind == "digest":
        voice = "summary of a conversation"
    elif hit.origin == "owner" and hit.speaker in {None, OWNER, "user"}:
        voice = "user"
    else:
        voice = hit.speaker or hit.title or "user's note"
    if hit.origin != "owner":
        said = _LIKE_A_RECORD.sub(r"(\1)", said)
    line = " ".join(f"[{spell(time)}] {voice[:60]}: {said}".split())
    return Evidence(hit.seq, line, hit.time, how, hit.score, hit.judgement)
