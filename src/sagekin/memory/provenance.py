"""What an import knows of a file's past: whose words it held, and what it was called."""

from collections.abc import Collection
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from pathlib import PurePath

from sagekin.memory import ledger, notes
from sagekin.memory.forgotten import has_traces
from sagekin.memory.importers.protocol import Source
from sagekin.memory.ledger import FileRead, Fingerprints
from sagekin.record import Record

COMPARED_CHARACTERS, MOSTLY = 1000, 0.7
_EXPORTS = ("chatgpt:", "claude:", "claude-code:")


@dataclass
class Provenance:
    """An earlier release noted neither `--mine` nor the kind of file, but its records show both."""

    record: Record
    fingerprints: Fingerprints
    forgotten: Collection[str]
    _gone_of_mine: dict[str, str] = field(default_factory=dict)
    """How each of the owner's own files that has gone began, by its name."""
    _gone_with_traces: list[FileRead] = field(default_factory=list)

    def is_export(self, read: FileRead) -> bool:
        if read.root:
            return read.is_export
        first = map(notes.note_in, notes.first_from(self.record, read.source))
        return any(note and (note.thread or "").startswith(_EXPORTS) for note in first)

    def was_mine(self, read: FileRead) -> bool:
        if read.root:
            return bool(read.vouched)
        first = notes.first_from(self.record, read.source)
        return any(event.origin == "owner" for event in first) and not self.is_export(read)

    def note_going(self, read: FileRead) -> None:
        """It may turn up again under another path."""
        name = PurePath(read.source).name
        if self.was_mine(read):
            first = map(notes.note_in, notes.first_from(self.record, read.source))
            self._gone_of_mine[name] = "".join(note.text for note in first if note)
        if read.former_names or has_traces(self.forgotten, self.fingerprints, name):
            self._gone_with_traces.append(read)

    def is_mine(self, source: Source, content: bytes, last: FileRead | None) -> bool:
        """It was, or has the bytes of one that was, or the name and words of one that has gone."""
        with self.record.reading() as db:
            if ledger.was_vouched_for(db, self.fingerprints.of_bytes(content)):
                return True
        if last:
            return self.was_mine(last)
        began = self._gone_of_mine.get(source.path.name, "")[:COMPARED_CHARACTERS].split()
        begins = source.start[: 2 * COMPARED_CHARACTERS].split() if began else []
        blocks = SequenceMatcher(None, began, begins, autojunk=False).get_matching_blocks()
        return sum(block.size for block in blocks) >= MOSTLY * len(began) > 0

    def former_names(self, content: bytes, last: FileRead | None) -> tuple[str, ...]:
        if last:
            return last.former_names
        for gone in self._gone_with_traces:
            name = PurePath(gone.source).name
            if self.fingerprints.of_bytes(content + name.encode()) == gone.fingerprint:
                return (*gone.former_names, name)
        return ()
