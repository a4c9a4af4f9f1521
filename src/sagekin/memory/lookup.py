"""Choosing what a model is shown for a question: few records, and the right ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

from sagekin.language import intent, markup, questions, remarks
from sagekin.language.excerpts import GAP, excerpt
from sagekin.language.times.periods import Period
from sagekin.language.words import content_terms, name_terms, words
from sagekin.memory import candidates, documents, facts, labels
from sagekin.memory.candidates import Filter
from sagekin.memory.evidence import Evidence
from sagekin.memory.fact_evidence import with_facts
from sagekin.memory.quoting import is_the_owners_remark, quoted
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
LONG_PERIOD = 32
"""Days. In a longer period, a note on the subject counts for more than those of its days."""

FEW = 2
"""Records that are added for one reason, such as being the owner's later remarks."""
JUDGED_OF_A_NOTE = 16
REMARK = 0.2
"""The chance from which a message may tell something, and not only ask for something."""
FAVOUR = 1.25
"""What a record's score is multiplied by, in a folder that has served like questions."""


@dataclass(frozen=True)
class Places:
    """Parts of the paths of sources."""

    read_first: tuple[str, ...] = ()
    favoured: tuple[str, ...] = ()


@dataclass(frozen=True)
class Asked:
    """A question, as the search for its evidence needs it."""

    text: str
    seq: int
    """Its own. Only what came before can be evidence."""
    context: str = ""
    """The words that it leans on."""
    period: Period | None = None
    is_plan: bool = False
    """Whether it tells of something to be done, on which a distant remark may bear."""
    most: int = MOST_RECORDS
    places: Places = Places()


class Selector:
    def __init__(
        self, record: Record, recall: Recall, *, salient: bool = True, use_facts: bool = True
    ) -> None:
        self._use_facts = use_facts
        self._salient = salient
        self._record = record
        self._recall = recall

    def select(self, text: str, asked: int, context: str = "") -> list[Evidence]:
        return self.evidence_for(Asked(text, asked, context))

    def evidence_for(self, asked: Asked) -> list[Evidence]:
        """Most needed first."""
        text, context = shortened(asked.text), shortened(asked.context)
        asked = replace(asked, text=text, context=context)
        only = Filter(evidence_only=True, before_seq=asked.seq, salient=self._salient)
        today = self._record.clock().date()
        implied = f"{context} {questions.words_of_change(text)}".strip()
        found = self._recall.search_deeply(text, max(CONSIDERED, asked.most), only, implied)
        hits = [hit for hit in found if self._use_facts or hit.kind != "digest"]
        hits = _with_favour(hits, asked.places.favoured)
        wanted = content_terms(f"{context} {text}")
        bearing = relevant(hits, content_terms(text) or wanted)
        if questions.asks_only_when(text, today):
            bearing = hits
        bearing = self._within_the_period(asked, bearing)
        bearing = self._with_own_words(asked, bearing, only)
        chosen = [(hit, "match") for hit in bearing[: asked.most]]
        if chosen and (context or _may_lead_on(bearing[0], text)):
            again = self._look_again(f"{context} {text}".strip(), bearing[0], only)
            again = [hit for hit in again if not _is_of_another_day(hit, asked, bearing[0])]
            chosen[1:1] = [(hit, "second look") for hit in again if hit not in bearing[:2]]
        chosen = self._with_remarks(asked, chosen, only)
        chosen = [(hit, "where you said") for hit in self._as_told(asked, only)] or chosen
        chosen = self._with_next_turns(chosen, asked.seq)

        with self._record.reading() as db:
            wrong = facts.retracted_quotes(db, (hit.seq for hit, _ in chosen))
        lines: dict[tuple[str, str], Evidence] = {}
        for hit, how in chosen:
            said = hit.text
            for quote in (quote for seq, quote in wrong if seq == hit.seq):
                said = said.replace(quote, GAP)
            if said.strip() != GAP:
                said = excerpt(said, wanted, OTHER_CHARACTERS if lines else FIRST_CHARACTERS)
                lines.setdefault((hit.time[:10], said), quoted(hit, said, how))
        evidence = list(lines.values())
        if not self._use_facts:
            return evidence
        with self._record.reading() as db:
            return with_facts(db, text, context, evidence, today)

    def quote(self, seqs: Sequence[int], how: str) -> list[Evidence]:
        hits = self._recall.hits(dict.fromkeys(seqs, 0.0))
        return [quoted(hit, excerpt(hit.text, (), OTHER_CHARACTERS), how) for hit in hits]

    def _within_the_period(self, asked: Asked, hits: list[Hit]) -> list[Hit]:
        """Daily notes are all alike, so those of other days only mislead."""
        if not (period := asked.period) or questions.has_a_bound(asked.text):
            return hits
        with self._record.reading() as db:
            during = documents.during(db, period, asked.seq)
            written = list(documents.places(db, during))
        if not written:
            return hits
        days = set(during)
        kept = [hit for hit in hits if hit.seq in days or not (hit.dated and hit.line)]
        if kept and (period.last - period.first).days >= LONG_PERIOD:
            return kept  # "This year" says which fact is wanted, not in which day's note it is.
        # A day's few passages may all fit, and the question need not have their words.
        own = self._best_of(asked.text, written) if len(written) <= JUDGED_OF_A_NOTE else []
        inside = _distinct([*(hit for hit in kept if hit.seq in days), *own])
        wanted = set(content_terms(asked.text))
        fitting = [hit for hit in inside if wanted & set(content_terms(f"{hit.title} {hit.text}"))]
        inside = fitting + [
            hit for hit in inside if hit not in fitting and not (fitting and hit in own)
        ]
        return _distinct([*inside, *kept])

    def _with_own_words(self, asked: Asked, bearing: list[Hit], only: Filter) -> list[Hit]:
        """First comes the best of a note that it names, or of a follow-up's new subject."""
        with self._record.reading() as db:
            named = labels.named(db, asked.text)[:FEW]
            leaned_on = [] if named else labels.named(db, asked.context)[:1]
            notes = {each.document: documents.document(db, each.document) for each in named}
        headed = {id_ for id_, note in notes.items() if note.properties}
        found, names = [], set[str]()
        for each in named:
            seqs = notes[each.document].passages
            judged = self._best_of(asked.text, seqs[:JUDGED_OF_A_NOTE])
            # A note called Plan or Work is not meant by every question with that word.
            name = set(name_terms(each.label)).intersection(name_terms(asked.text))
            is_subject = len(name) >= len(content_terms(asked.text)) / 3
            least = UNRELATED if each.is_whole else RELATED
            if is_subject and judged and (judged[0].judgement or 0) > least:
                names |= name
                # Its properties are terse, so the reranker makes little of them.
                opening = [hit for hit in judged if hit.seq == seqs[0] and each.document in headed]
                found += [judged[0], *opening]
        if asked.context and not found:
            new = set(content_terms(asked.text)) - set(content_terms(asked.context))
            hits = self._recall.search(asked.text, 1, only) if new else []
            found = [hit for hit in hits if new <= set(content_terms(f"{hit.title} {hit.text}"))]
        # The notes beside a named one are much like it, and a small model mixes them up.
        folders = {_folder(hit) for hit in found if names}
        for each in leaned_on if not found else ():  # As in "and her email?".
            names = set(name_terms(each.label)).intersection(name_terms(asked.context))
            folders = {
                _folder(hit) for hit in bearing if names.intersection(name_terms(hit.title or ""))
            }
        others = [
            hit
            for hit in bearing
            if not (hit.line and _folder(hit) in folders)
            or names.intersection(name_terms(f"{hit.title} {hit.text}"))
        ]
        return _distinct([*found, *others])

    def _as_told(self, asked: Asked, only: Filter) -> list[Hit]:
        """The owner said where to look, so nothing from elsewhere is shown."""
        found = [
            hit
            for place in asked.places.read_first
            for hit in self._recall.search_deeply(
                asked.text, asked.most, replace(only, source=place)
            )
        ]
        if not found:  # No word of the question need be in it.
            with self._record.reading() as db:
                seqs = [
                    s
                    for p in asked.places.read_first
                    for s in documents.newest_in(db, p, asked.most)
                ]
            found = self._best_of(asked.text, seqs)
        return sorted(found, key=lambda hit: -hit.score)[: asked.most]

    def _best_of(self, text: str, seqs: Sequence[int]) -> list[Hit]:
        judged = self._recall.judge(text, self._recall.hits(dict.fromkeys(seqs, WEAK_SCORE)))
        return sorted(judged, key=lambda hit: -hit.score)

    def _with_remarks(
        self, asked: Asked, chosen: list[tuple[Hit, str]], only: Filter
    ) -> list[tuple[Hit, str]]:
        """What the owner said beats a clipping, and a later remark an earlier one.

        The reranker passes over a remark that is partial, or that only bears on a plan.
        """
        if not (chosen or asked.is_plan):
            return chosen
        text, had = f"{asked.context} {asked.text}".strip(), {hit.seq for hit, _ in chosen}
        found = self._recall.search(text, CONSIDERED, replace(only, origin="owner"))
        said = [hit for hit in found if is_the_owners_remark(hit)]
        if asked.is_plan:
            told = (hit for hit in said if hit.seq not in had and not _is_a_request(hit))
            near = list(islice(told, FEW + 1))
            return [*chosen[:1], *((hit, "bears on the plan") for hit in near), *chosen[1:]]
        best = chosen[0][0]
        subject = set(content_terms(text)) & set(content_terms(f"{best.title or ''} {best.text}"))
        later = [
            hit
            for hit in said
            if (hit.time, hit.seq) > (best.time, best.seq) or not (best.dated or best.speaker)
            if hit.seq != best.seq
            and 2 * len(subject.intersection(content_terms(hit.text))) >= len(subject) > 0
        ]
        later = sorted(later, key=lambda hit: (hit.time, hit.seq), reverse=True)
        later = list(islice((hit for hit in later if not _is_a_request(hit)), FEW))
        rest = [pair for pair in chosen[1:] if pair[0].seq not in {hit.seq for hit in later}]
        return [chosen[0], *((hit, "later remark") for hit in later), *rest]

    def _look_again(self, text: str, best: Hit, only: Filter) -> list[Hit]:
        """A record that says who my sister is does not say where she lives. Ask about the name."""
        asked = set(content_terms(text))
        passage = excerpt(best.text, asked, OTHER_CHARACTERS)
        names = dict.fromkeys([*markup.links_in(passage), *questions.names(passage)])
        new = " ".join([name for name in names if asked.isdisjoint(content_terms(name))][:3])
        covered = asked.intersection(content_terms(f"{best.speaker or ''} {best.text}"))
        if not (new and covered):
            return []
        rest = " ".join(word for word in words(text) if covered.isdisjoint(content_terms(word)))
        query, named = f"{new}: {rest}?", set(content_terms(new))
        hits = [
            hit
            for hit in self._recall.search(query, CONSIDERED, only, questions.words_of_change(rest))
            if hit.seq != best.seq
            and not named.isdisjoint(content_terms(f"{hit.title or ''} {hit.text}"))
        ]
        with self._record.reading() as db:
            notes = [documents.document(db, each.document) for each in labels.named(db, new)[:1]]
        own = [seq for note in notes if note.source != best.source for seq in note.passages]
        judged = sorted(self._recall.judge(query, hits), key=lambda hit: -hit.score)
        return _distinct([*self._best_of(query, own[:JUDGED_OF_A_NOTE])[:1], *judged])[:2]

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


def _with_favour(hits: list[Hit], folders: Sequence[str]) -> list[Hit]:
    def scored(hit: Hit) -> Hit:
        is_favoured = any(folder in (hit.source or "") for folder in folders)
        return replace(hit, score=round(hit.score * FAVOUR, 4)) if is_favoured else hit

    return sorted(map(scored, hits), key=lambda hit: -hit.score) if folders else hits


def _may_lead_on(best: Hit, question: str) -> bool:
    """Whether it is a doubtful answer, or is a note that leaves a part of the question open."""
    if (best.judgement or 0) < THIN or markup.links_in(best.text):
        return True
    held = content_terms(f"{best.title or ''} {best.text}")
    return best.line is not None and not set(held).issuperset(content_terms(question))


def _is_of_another_day(hit: Hit, asked: Asked, best: Hit) -> bool:
    is_daily = asked.period and all(each.dated and each.line for each in (hit, best))
    return bool(is_daily) and hit.time[:10] != best.time[:10]


def _is_a_request(hit: Hit) -> bool:
    return hit.kind == "message" and intent.meaning_of(hit.text).in_any_part("remark") < REMARK


def _folder(hit: Hit) -> str:
    return (hit.source or "").rpartition("/")[0]


def _distinct(hits: Sequence[Hit]) -> list[Hit]:
    first: dict[int, Hit] = {}
    for hit in hits:
        first.setdefault(hit.seq, hit)
    return list(first.values())


def relevant(hits: Sequence[Hit], wanted: Sequence[str]) -> list[Hit]:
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
