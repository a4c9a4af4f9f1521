"""Where the answers to questions lie, as the owner has pointed out or confirmed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

from sagekin.language import intent
from sagekin.language.words import content_terms
from sagekin.memory import documents, labels
from sagekin.memory.lookup import Places
from sagekin.memory.notes import note_in
from sagekin.record import Draft, Record
from sagekin.record.settings import active

CHARACTERS, KEPT, COMPARED = 400, 500, 8
SAME, LIKE = 0.85, 0.5
"""Cosines between two questions."""


@dataclass(frozen=True)
class Pointer:
    """Its event's parents are the question, and the correction or the praise that followed."""

    KIND: ClassVar[str] = "pointer"
    question: str
    places: tuple[str, ...]
    """Files by their path, and folders by their name between slashes."""
    is_told: bool
    """False if the owner only praised an answer that came from there."""

    @property
    def subject(self) -> str:
        return self.question


def keep(record: Record, pointer: Pointer, parents: tuple[int, ...]) -> int | None:
    if not pointer.places or len(pointer.question) > CHARACTERS:
        return None
    same = (  # Praise adds nothing to a place that the owner named.
        seq
        for seq, each in standing(record).items()
        if each == pointer or (each.subject == pointer.subject and each.is_told > pointer.is_told)
    )
    with record.reading() as db:  # It goes when a note that it names is forgotten.
        notes = [s for p in pointer.places if p[-1] != "/" for s in documents.newest_in(db, p, 1)]
    draft = Draft(pointer, "owner", "agent", parents=(*parents, *notes))
    return next(same, None) or record.add(draft).seq


def standing(record: Record) -> dict[int, Pointer]:
    """The newest for each question."""
    newest = {each.question: (seq, each) for seq, each in active(record, Pointer).items()}
    return dict(sorted(newest.values(), key=lambda pair: pair[0])[-KEPT:])


def named_in(record: Record, correction: str, cited: Sequence[int]) -> tuple[str, ...]:
    """The notes or the folder that it names, other than those that gave the wrong answer."""
    wrong = sources_of(record, cited)
    with record.reading() as db:
        named, folder = labels.named(db, correction), labels.named_folder(db, correction)
        meant = [each for each in named if each.is_whole] or ([] if folder else named[:1])
        notes = [documents.document(db, each.document).source for each in meant]
    is_another = folder and not any(f"/{folder}/" in each for each in wrong)
    return tuple(
        [note for note in notes if note not in wrong] or [f"/{folder}/"] * bool(is_another)
    )


def sources_of(record: Record, seqs: Sequence[int]) -> tuple[str, ...]:
    notes = filter(None, map(note_in, record.get(seqs)))
    return tuple(dict.fromkeys(note.source for note in notes if note.key and note.source))


def bearing_on(question: str, pointers: Mapping[int, Pointer]) -> dict[int, Places]:
    """For the very question, the place is read first. For a like one, its folder ranks higher."""
    asked = set(content_terms(question[:CHARACTERS]))
    shared = {
        seq: len(asked.intersection(content_terms(p.question))) for seq, p in pointers.items()
    }
    seqs = sorted(filter(shared.get, shared), key=lambda seq: (-shared[seq], -seq))[:COMPARED]
    cosines = intent.likeness([question[:CHARACTERS]], [pointers[seq].question for seq in seqs])[0]
    found = {}
    for seq, cosine in zip(seqs, cosines, strict=True):
        pointer = pointers[seq]
        is_same = asked.issuperset(content_terms(pointer.question)) and cosine >= SAME
        if pointer.is_told and (is_same or pointer.question == question):
            found[seq] = Places(read_first=pointer.places)
        elif cosine >= LIKE:
            found[seq] = Places(favoured=tuple(f"{p.rpartition('/')[0]}/" for p in pointer.places))
    return found
