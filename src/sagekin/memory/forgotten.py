"""Keeping forgotten text from coming back with its file, also once that has been edited."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import PurePath

from sagekin.language.words import is_in, sentences, words
from sagekin.memory.importers.protocol import Entry
from sagekin.memory.ledger import Fingerprints
from sagekin.memory.notes import Note, Said, note_in
from sagekin.record import Event

LONGEST_PHRASE, SHORTEST_SENTENCE = 8, 8
"""In words, and in characters."""


def traces_of(events: Sequence[Event], match: str | None, prints: Fingerprints) -> list[str]:
    """The fingerprints that an erasure leaves.

    A whole record is known anywhere. Its sentences, and the words that were matched, are known only
    in a file of the same name, since another file may have them for a reason of its own.
    """
    found, phrase = set[str](), words(match or "")
    for event in events:
        if not (note := note_in(event)):
            continue
        if event.kind == "reply":
            found.add(prints.of_reply(note.text))
        elif event.kind in {Note.KIND, Said.KIND}:
            found.add(prints.of_text(note.text))
        if note.key and note.source:
            name, said = PurePath(note.source).name, sentences(note.text)
            matched = [each for each in said if match and is_in(match, each)]
            whole = (each for each in said if len(each) >= SHORTEST_SENTENCE)
            found.add(_within(prints, name, ""))
            found.update(_within(prints, name, each) for each in matched or whole)
            labels = " ".join(filter(None, [note.title, note.speaker]))
            if (matched or (match and is_in(match, labels))) and 0 < len(phrase) <= LONGEST_PHRASE:
                found |= {
                    _within(prints, name, f"\0{it}") for it in (len(phrase), " ".join(phrase))
                }
    return sorted(found)


def _within(prints: Fingerprints, name: str, text: str) -> str:
    return prints.of_text(f"\0\0{name}\0{text}")


def has_traces(forgotten: Collection[str], prints: Fingerprints, name: str) -> bool:
    """Whether anything was forgotten from a file of this name."""
    return bool(forgotten) and _within(prints, name, "") in forgotten


class Sieve:
    """For the entries of one file, under any of the names that it has had."""

    def __init__(
        self, forgotten: Collection[str], prints: Fingerprints, names: Sequence[str]
    ) -> None:
        self._forgotten, self._prints = forgotten, prints
        self._names = [name for name in names if has_traces(forgotten, prints, name)]
        lengths = range(1, LONGEST_PHRASE + 1) if self._names else ()
        self._lengths = [length for length in lengths if self._has(f"\0{length}")]

    def sifted(self, entry: Entry) -> Entry | None:
        """Less each sentence that was forgotten. A row or a note's properties go whole."""
        if not self._names or self._prints.of_text(entry.text) in self._forgotten:
            return entry
        labels = " ".join(filter(None, [entry.title, entry.speaker]))
        if any(map(self._has, self._phrases(words(labels)))):
            return None
        text = entry.text
        for sentence in filter(self._was_forgotten, sentences(text)):
            text = text.replace(f"{sentence}\n", "").replace(sentence, "")
        if text == entry.text:
            return entry
        return replace(entry, text=text.strip()) if text.strip() and not entry.fields else None

    def _has(self, text: str) -> bool:
        return any(_within(self._prints, name, text) in self._forgotten for name in self._names)

    def _was_forgotten(self, sentence: str) -> bool:
        return self._has(sentence) or any(map(self._has, self._phrases(words(sentence))))

    def _phrases(self, said: Sequence[str]) -> Iterator[str]:
        for length in self._lengths:
            yield from (
                f"\0{' '.join(said[at : at + length])}" for at in range(len(said) - length + 1)
            )
