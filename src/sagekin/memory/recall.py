"""Finding the records that bear on a question, with no language model."""

import logging
import math
import sqlite3
import threading
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from sagekin.errors import ModelError, StorageError
from sagekin.language.excerpts import excerpt
from sagekin.language.times.periods import periods
from sagekin.language.words import content_terms, query_terms
from sagekin.memory import bridge, candidates, documents, ranking
from sagekin.memory.candidates import Filter, Pool, Query
from sagekin.memory.notes import note_in
from sagekin.memory.vectors import Vectors
from sagekin.models.encoders import ALL_CORES, Embedder, EmbedderChoice, Reranker
from sagekin.record import Draft, Origin, Record, disk

log = logging.getLogger(__name__)

MAX_QUERY = 2000
"""Characters of a query that are searched for. A longer one gives its start and its end."""
MAX_HITS = 1000
EMBED_BATCH = 128
EMBED_ON_RECALL = 32
LOCK = "embed.lock"
"""In the home. It is held by a process that works through the backlog."""
CONTEXT_WEIGHT = 0.6
"""What a word of a query's context counts for, beside 1 for its own."""
RERANKED = 24
OUTSIDERS = 4
"""Notes that are reranked too, for being unlike those."""
RERANKED_CHARACTERS = 500
JUDGEMENT_WEIGHT = 0.12
"""What a logit of the reranker adds to a score. Fitted by benchmarks/fit_recall.py."""
SALIENCE_GAIN = 0.15
"""The share that full salience adds to a score: enough to order records that match alike."""
Salience = Callable[[sqlite3.Connection, Iterable[int]], dict[int, float]]


@dataclass(frozen=True)
class Hit:
    seq: int
    text: str
    speaker: str | None
    time: str
    origin: Origin
    source: str | None
    ref: str | None
    score: float
    title: str | None = None
    kind: str = "note"
    judgement: float | None = None
    """The reranker's logit, after a deep search."""
    line: int | None = None
    """Where it begins in its `source`. In a web page or a PDF, lines of the text are counted."""
    dated: bool = True
    """False if its `time` is only that of its file."""


class Recall:
    def __init__(self, record: Record, vectors: Vectors, salience: Salience) -> None:
        self._salience = salience
        self._record = record
        self._vectors = vectors
        self._loading = threading.Lock()
        self._embedders: dict[EmbedderChoice, Embedder | None] = {}

    def search(self, text: str, count: int, only: Filter, context: str = "") -> list[Hit]:
        """The best notes for `text`. `context` holds words that it leans on or implies."""
        query = self.query(text, context)
        with self._record.reading():
            return self._ranked(self.pool(query, only, count), query, only, count)

    def search_deeply(self, text: str, count: int, only: Filter, context: str = "") -> list[Hit]:
        """As `search`, but a cross-encoder then reads the best notes beside the question."""
        query, wanted = self.query(text, context), max(count, RERANKED)
        with self._record.reading():
            pool = self.pool(query, only, wanted)
            hits = self._ranked(pool, query, only, wanted)
            read = hits[:RERANKED] + self._crowded_out(pool, query, hits[:RERANKED])
        judged = sorted(self.judge(f"{context} {text}".strip(), read), key=lambda hit: -hit.score)
        seqs = {hit.seq for hit in judged}
        return [*judged, *(hit for hit in hits if hit.seq not in seqs)][:count]

    def _ranked(self, pool: Pool, query: Query, only: Filter, count: int) -> list[Hit]:
        with self._record.reading() as db:
            salience = self._salience(db, pool.rows) if only.salient else {}
        gains = [1 + SALIENCE_GAIN * salience.get(seq, 0.0) for seq in pool.rows]
        scores = ranking.scores(pool, query) * gains
        ranked = sorted(zip(scores.tolist(), pool.rows, strict=True), reverse=True)
        return self.hits({seq: score for score, seq in ranked[:count]})

    def _crowded_out(self, pool: Pool, query: Query, best: Sequence[Hit]) -> list[Hit]:
        """Chatter about a subject can fill every place. These start level with the last."""
        if query.vector is None or len(best) < RERANKED:
            return []
        with self._record.reading() as db:
            had = [hit.seq for hit in best]
            seqs = self._vectors.unlike(db, query.vector, pool.nearest.tolist(), had, OUTSIDERS)
        return self.hits(dict.fromkeys(seqs, best[-1].score))

    def judge(self, text: str, hits: Sequence[Hit]) -> list[Hit]:
        if not (hits and self._reranker):
            return list(hits)
        wanted = content_terms(text)
        passages = [
            f"{hit.speaker or hit.title or ''}: {excerpt(hit.text, wanted, RERANKED_CHARACTERS)}"
            for hit in hits
        ]
        passages = [each.lstrip(": ") for each in passages]
        logits = bridge.judge(self._reranker, shortened(text), passages)
        # Measured from the lowest logit, so that no judged note falls below an unjudged one.
        gains = JUDGEMENT_WEIGHT * (logits - logits.min())
        return [
            replace(hit, score=round(hit.score + gain, 4), judgement=round(logit, 2))
            for hit, gain, logit in zip(hits, gains.tolist(), logits.tolist(), strict=True)
        ]

    def chance(self, question: str, text: str) -> float | None:
        """That the text answers the question. None without the reranker."""
        if not self._reranker:
            return None
        return 1 / (1 + math.exp(-bridge.judge(self._reranker, question, [text]).item()))

    def nearest(self, vector: NDArray[np.float32], seqs: Sequence[int]) -> float:
        """The highest cosine between it and one of these notes."""
        with self._record.reading() as db:
            return float(max(self._vectors.cosines(db, vector, seqs)[1], default=0.0))

    def query(self, text: str, context: str = "") -> Query:
        text, context = shortened(text), shortened(context)
        today = self._record.clock().date()
        terms = dict.fromkeys(content_terms(text) if context else query_terms(text), 1.0)
        terms |= {term: CONTEXT_WEIGHT for term in content_terms(context) if term not in terms}
        return Query(text, terms, self._vector(f"{context} {text}".strip()), periods(text, today))

    def pool(self, query: Query, only: Filter, at_least: int) -> Pool:
        with self._record.reading() as db:
            return candidates.gather(db, self._vectors, query, only, at_least)

    def hits(self, scores: dict[int, float]) -> list[Hit]:
        """The notes with these seqs, in this order."""
        events = {event.seq: event for event in self._record.get(scores)}
        with self._record.reading() as db:
            places = documents.places(db, scores)
        return [
            Hit(
                *(seq, note.text, note.speaker, event.time, event.origin, note.source, note.ref),
                *(round(score, 4), note.title, event.kind, None, *places.get(seq, (None, True))),
            )
            for seq, score in scores.items()
            if (event := events.get(seq)) and (note := note_in(event))
        ]

    # Embedding

    def backlog(self) -> int:
        """Notes that only keywords can find so far."""
        with self._record.reading() as db:
            query = "SELECT count(*) FROM notes WHERE seq > ?"
            return int(db.execute(query, (self._vectors.mark(db),)).fetchone()[0])

    def embed_backlog(self, on_progress: Callable[[int], object] = lambda count: None) -> int:
        embedder = self._embedders[self.embedder] = Embedder(self.embedder, ALL_CORES)
        total = 0
        while self._embedders.get(self.embedder) is embedder and (
            count := self._embed_next(embedder, EMBED_BATCH)
        ):
            total += count
            on_progress(count)
        return total

    def choose_embedder(self, choice: EmbedderChoice) -> None:
        Embedder(choice)  # Refuse one that does not load before dropping any vector.
        with self._record.writing() as db:
            self._record.add(Draft(choice, "owner"))
            self._vectors.clear(db)

    @property
    def embedder(self) -> EmbedderChoice:
        return self._record.latest(EmbedderChoice) or EmbedderChoice()

    def encoder(self) -> Embedder | None:
        choice = self.embedder
        with self._loading:
            if choice not in self._embedders:
                try:
                    self._embedders[choice] = Embedder(choice)
                except ModelError as error:
                    log.warning("Searching by keyword only. %s", error)
                    self._embedders[choice] = None
        return self._embedders[choice]

    def _vector(self, text: str) -> NDArray[np.float32] | None:
        """None leaves the search to keywords, as when offline before the first download."""
        with self._record.reading() as db:
            if not db.execute("SELECT 1 FROM notes").fetchone():
                return None
        if not (embedder := self.encoder()):
            return None
        with suppress(StorageError):  # A read-only home can still be searched.
            if not disk.is_held(self._record.path.with_name(LOCK)):
                self._embed_next(embedder, EMBED_ON_RECALL)
        with self._record.reading() as db:
            usable = self._vectors.mark(db, embedder.id) > 0
        return bridge.embed(embedder, [text])[0] if usable else None

    def _embed_next(self, embedder: Embedder, limit: int) -> int:
        with self._record.reading() as db:
            mark = self._vectors.mark(db, embedder.id)
            rows = db.execute("SELECT seq FROM notes WHERE seq > ? LIMIT ?", (mark, limit))
            events = self._record.get([seq for (seq,) in rows])
        texts = {event.seq: note.searchable for event in events if (note := note_in(event))}
        if texts:
            vectors = bridge.embed(embedder, list(texts.values()))
            with self._record.writing() as db:
                # If another process cleared the cache meanwhile, these are no longer next.
                if self._vectors.mark(db, embedder.id) >= mark:
                    self._vectors.store(db, embedder.id, list(texts), vectors)
        return len(texts)

    @cached_property
    def _reranker(self) -> Reranker | None:
        try:
            return Reranker()
        except ModelError as error:
            log.warning("Searching without the reranker. %s", error)
            return None


def shortened(text: str) -> str:
    half = MAX_QUERY // 2
    return text if len(text) <= MAX_QUERY else f"{text[:half]} {text[-half:]}"
