"""Checking the record from its first event, and proving parts of it to someone else."""

import sqlite3
from dataclasses import dataclass
from typing import Any

from sagekin.errors import InputError, VerificationError
from sagekin.record import merkle
from sagekin.record.checkpoint import Checkpoint
from sagekin.record.events import Birth, Erasure, Event, Rotation, body_digest
from sagekin.record.queries import COLUMNS, event_from
from sagekin.record.store import Record, node_id


@dataclass(frozen=True)
class Proof:
    """RFC 6962 hashes, in hex, that lead from `start` to the root that `checkpoint` signs.

    For inclusion, `start` is the leaf of event `seq`. For consistency, it is the root that the
    log had after event `seq`.
    """

    seq: int
    start: str
    path: tuple[str, ...]
    checkpoint: str


def verify(record: Record, saved: Checkpoint | None = None) -> int:
    """Recompute every hash and check every signature. Returns the number of events."""
    with record.reading() as db:
        # Someone who edited the file may have left text that is not UTF-8.
        db.text_factory = lambda data: data.decode(errors="replace")
        try:
            size = _verify_events(record, db)
        finally:
            db.text_factory = str
        if saved:
            prove_consistency(record, saved)
        return size


def _verify_events(record: Record, db: sqlite3.Connection) -> int:
    tree = merkle.Frontier()
    nodes = db.execute("SELECT id, hash FROM nodes ORDER BY id")
    heads = db.execute("SELECT size, root, signature FROM heads ORDER BY size")
    head, signed = heads.fetchone(), 0
    bodiless: set[int] = set()
    name, key, named = record.name, record.key_at(1), 1
    for row in db.execute(f"SELECT {COLUMNS}, salt FROM events ORDER BY seq"):
        seq = tree.size + 1
        event, leaf = _checked(row, seq)
        for level, index, digest in tree.add(leaf):
            if nodes.fetchone() != (node_id(level, index), digest):
                raise _bad(seq, "was altered or moved: it is not what was signed")
        if event.body is None:
            bodiless.add(seq)
        elif event.holds(Erasure):
            bodiless -= set(event.read(Erasure).erased)
        if seq == 1 and not _names_key(event, key):
            raise _bad(seq, "does not name this agent's key")
        if head and head[0] == seq:
            try:
                Checkpoint(name, seq, tree.root(), head[2]).verify(key)
            except (VerificationError, TypeError):
                raise _bad(signed + 1, f"starts a write (to #{seq}) that we did not sign") from None
            if head[1] != tree.root():
                raise _bad(seq, "has a head that was altered")
            head, signed = heads.fetchone(), seq
        if event.kind == Rotation.KIND:
            if signed != seq or event.body is None:
                raise _bad(seq, "changes the key without the old key's signature")
            key, named = bytes.fromhex(event.read(Rotation).public_key), seq
    if head or nodes.fetchone() or not tree.size:
        raise _bad(tree.size + 1, "is missing")
    if bodiless:
        raise _bad(min(bodiless), "lost its body, and no erasure accounts for that")
    if signed < tree.size:
        raise _bad(signed + 1, "is covered by no signature")
    if key != record.signer.public_key or 1 < named == signed:
        raise _bad(named, "does not name this agent's key")
    return tree.size


def _checked(row: tuple[Any, ...], seq: int) -> tuple[Event, bytes]:
    """The event that should be number `seq`, and its leaf."""
    *columns, salt = row
    if columns[0] != seq:
        raise _bad(seq, "is missing")
    try:
        event = event_from(columns)
        if event.body is None or body_digest(salt, event.body.encode()) == event.digest:
            return event, event.leaf()
    except (ValueError, TypeError, AttributeError):
        raise _bad(seq, "was altered: it is no longer well formed") from None
    raise _bad(seq, "was altered: its body does not match its digest")


def _names_key(event: Event, public_key: bytes) -> bool:
    return event.holds(Birth) and event.read(Birth).public_key == public_key.hex()


def _bad(seq: int, fault: str) -> VerificationError:
    return VerificationError(f"Event #{seq} {fault}. Restore a backup of the home.", seq)


def prove_inclusion(record: Record, seq: int) -> Proof:
    with record.reading():
        leaf, head = record.event(seq).leaf(), record.head()
        path = merkle.prove_inclusion(record.node, seq - 1, head.size)
    merkle.verify_inclusion(leaf, seq - 1, head.size, path, head.root)
    return Proof(seq, leaf.hex(), tuple(digest.hex() for digest in path), str(head))


def prove_consistency(record: Record, saved: Checkpoint) -> Proof:
    """Show that the log has only grown since `saved`."""
    if saved.name != record.name:
        raise InputError(f"The checkpoint is of another agent's log ({saved.name}).")
    saved.verify(record.key_at(saved.size))
    with record.reading():
        head = record.head()
        if head.size < saved.size:
            raise _bad(head.size + 1, f"is missing: the checkpoint saw {saved.size} events")
        path = merkle.prove_consistency(record.node, saved.size, head.size)
    try:
        merkle.verify_consistency(saved.size, saved.root, head.size, head.root, path)
    except VerificationError:
        raise VerificationError(
            f"The first {saved.size} events are not those that the checkpoint saw: history was "
            "rewritten or rolled back. Restore a backup of the home."
        ) from None
    return Proof(saved.size, saved.root.hex(), tuple(digest.hex() for digest in path), str(head))
