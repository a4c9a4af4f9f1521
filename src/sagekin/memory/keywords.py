"""BM25 in numpy, over posting lists that live in the record's own file.

Unlike FTS5 it ranks a million records in milliseconds, and unlike a separate search engine it
commits, backs up and erases together with the log. A row holds one term's postings within one
block of seqs, so a write touches only the newest block.
"""

import math
import sqlite3
import struct
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sagekin.language.words import forms
from sagekin.record.database import EACH, each

BLOCK = 16384
# Short records say a word once and differ in length for no reason that matters, so both
# saturation and length count for less than in BM25's usual 1.2 and 0.75.
K1 = 0.9
B = 0.4
COVERED_TERMS = 16

Document = tuple[int, Sequence[str]]
_POSTING = np.dtype([("offset", "<u2"), ("count", "u1"), ("root_length", "u1")])
_pack = struct.Struct("<HBB").pack


@dataclass(frozen=True)
class Matches:
    """Both arrays are indexed by seq. `held` has a bit for each of the query's first terms."""

    bm25: NDArray[np.float32]
    held: NDArray[np.uint16]
    rarities: Sequence[float]

    def coverage(self, groups: NDArray[np.int64]) -> NDArray[np.float64]:
        """For each row of seqs, the share of the query's weight that they hold between them."""
        bits = np.bitwise_or.reduce(self.held[groups], axis=1)
        present = bits[:, None] >> np.arange(len(self.rarities)) & 1
        return np.asarray((present * self.rarities).sum(axis=1) / (sum(self.rarities) or 1))


def reset(db: sqlite3.Connection) -> None:
    db.execute("DROP TABLE IF EXISTS postings")
    db.execute("DROP TABLE IF EXISTS keyword_totals")
    db.execute("CREATE TABLE postings (block INTEGER, term TEXT, data BLOB, UNIQUE (block, term))")
    db.execute("CREATE TABLE keyword_totals (documents INTEGER, terms INTEGER)")
    db.execute("INSERT INTO keyword_totals VALUES (0, 0)")


def add(db: sqlite3.Connection, documents: Sequence[Document]) -> None:
    blocks: defaultdict[int, defaultdict[str, bytearray]] = defaultdict(
        lambda: defaultdict(bytearray)
    )
    for seq, terms in documents:
        block, offset = divmod(seq, BLOCK)
        lists = blocks[block]
        root_length = min(255, round(2 * math.sqrt(len(terms))))
        once = _pack(offset, 1, root_length)
        for term, count in Counter(terms).items():
            lists[term] += once if count == 1 else _pack(offset, min(count, 255), root_length)
    db.executemany(
        "INSERT INTO postings VALUES (?, ?, ?)"
        " ON CONFLICT DO UPDATE SET data = CAST(data || excluded.data AS BLOB)",
        ((block, term, lists[term]) for block, lists in blocks.items() for term in sorted(lists)),
    )
    _count(db, documents, +1)


def remove(db: sqlite3.Connection, documents: Sequence[Document]) -> None:
    offsets = defaultdict(list)
    for seq, terms in documents:
        for term in set(terms):
            offsets[seq // BLOCK, term].append(seq % BLOCK)
    where = "WHERE block = ? AND term = ?"
    for key, gone in offsets.items():
        for (data,) in db.execute(f"SELECT data FROM postings {where}", key).fetchall():
            postings = np.frombuffer(data, _POSTING)
            if kept := postings[~np.isin(postings["offset"], gone)].tobytes():
                db.execute(f"UPDATE postings SET data = ? {where}", (kept, *key))
            else:
                db.execute(f"DELETE FROM postings {where}", key)
    _count(db, documents, -1)


def _count(db: sqlite3.Connection, documents: Sequence[Document], sign: int) -> None:
    db.execute(
        "UPDATE keyword_totals SET documents = documents + ?, terms = terms + ?",
        (sign * len(documents), sign * sum(len(terms) for _, terms in documents)),
    )


def search(db: sqlite3.Connection, weights: Mapping[str, float], last_seq: int) -> Matches:
    """Score every record against terms that each have a weight."""
    documents, total = db.execute("SELECT * FROM keyword_totals").fetchone()
    bm25, held = np.zeros(last_seq + 1, np.float32), np.zeros(last_seq + 1, np.uint16)
    blocks = each(range(last_seq // BLOCK + 1))
    # The damping for each of the 256 lengths that a posting can name.
    lengths = (np.arange(256, dtype=np.float32) / 2) ** 2
    damping = K1 * (1 - B + B * lengths * documents / max(total, 1))
    rarities = []
    for bit, (term, weight) in enumerate(weights.items()):
        rows = db.execute(
            f"SELECT block, data FROM postings WHERE block IN {EACH} AND term IN {EACH}",
            (blocks, each(forms(term))),
        ).fetchall()
        postings = np.frombuffer(b"".join(data for _, data in rows), _POSTING)
        holding = min(len(postings), documents)  # A record may hold two forms.
        rarity = weight * math.log(1 + (documents - holding + 0.5) / (holding + 0.5))
        rarities.append(rarity)
        if rows:
            sizes = [len(data) // _POSTING.itemsize for _, data in rows]
            seqs = np.repeat([block * BLOCK for block, _ in rows], sizes) + postings["offset"]
            counts = postings["count"]
            bm25[seqs] += rarity * counts / (counts + damping[postings["root_length"]])
            if bit < COVERED_TERMS:
                held[seqs] |= 1 << bit
    return Matches(bm25, held, rarities[:COVERED_TERMS])
