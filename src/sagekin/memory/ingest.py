"""Importing: reading what is new or changed under a path, and retiring what has gone from it."""

import hashlib
import os
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path, PurePath

from sagekin.errors import InputError
from sagekin.memory import documents, import_options, ledger
from sagekin.memory.drafting import Drafter
from sagekin.memory.filer import Filer, ImportReport
from sagekin.memory.forgotten import Sieve
from sagekin.memory.import_options import ImportOptions
from sagekin.memory.importers.archives import UNREADABLE, unpacked
from sagekin.memory.importers.formats import UnsupportedError, importer_for, is_reworded
from sagekin.memory.importers.protocol import Importer, PassedOver, Settings, Skipped, Source
from sagekin.memory.importers.walking import Walk, name_of, source_of
from sagekin.memory.ledger import FileRead, Fingerprints
from sagekin.memory.notes import Superseded
from sagekin.memory.provenance import Provenance
from sagekin.memory.uploads import UPLOAD
from sagekin.record import Erasure, Event, Record

MAX_FILE_BYTES = 8_000_000_000
HASHED_AT_ONCE = 1 << 20
STAYS_FRESH = timedelta(30)
"""A reading whose entries are dated from today, as an event that recurs is."""


@dataclass(frozen=True)
class _Root:
    """What is known of one path or address, as an import of it begins."""

    name: str
    options: ImportOptions
    reads: dict[str, tuple[int, FileRead]]
    newest: dict[str, int]
    named: bool = False


class Ingest:
    """One run of `import`. It commits as it goes, so one that is interrupted can be run again."""

    def __init__(
        self,
        record: Record,
        fingerprints: Fingerprints,
        settings: Settings,
        *,
        mine: bool = False,
        on_progress: Callable[[int], object] = lambda count: None,
    ) -> None:
        self.report = ImportReport()
        self._record = record
        self._fingerprints = fingerprints
        self._settings = settings
        self._mine = mine
        self._filer = Filer(record, self.report, on_progress)
        self._last_loss = 0
        """The seq of the last event that took any record out of recall."""
        with record.reading() as db:
            self._forgotten = ledger.all_forgotten(db)
        self._past = Provenance(record, fingerprints, self._forgotten)

    def of_path(
        self,
        options: ImportOptions,
        *,
        named: bool,
        only: Collection[str] | None = None,
        admits: Callable[[Path], bool] | None = None,
    ) -> None:
        """`only` and `admits` are as for a `Walk`."""
        path, before = Path(options.path), self.report.superseded
        home, exclusions = (
            self._record.path.parent.resolve(),
            import_options.exclusions(self._record),
        )
        found = list((walk := Walk(home, exclusions, only, admits)).files(path))
        files = [each for each in found if isinstance(each, str)]
        self.report.skipped += [each for each in found if isinstance(each, Skipped)]
        self.report.ignored += len(walk.ignored)
        root = replace(self._known(options), named=named and not path.is_dir())
        # What has gone goes first, so that a file which was moved is not taken for a copy.
        self._retire(root, self._missing(root, files, walk))
        self._read(root, files)
        if self.report.superseded > before:  # Another file may hold what has just gone.
            again = Ingest(self._record, self._fingerprints, self._settings)
            root = again._known(options)
            sharing = {s for s, (_, read) in root.reads.items() if read.shares or read.is_copy}
            found = list(Walk(home, exclusions, sharing, admits).files(path)) if sharing else []
            again._read(root, [each for each in found if isinstance(each, str)])
            self.report.imported += again.report.imported

    def of_sources(
        self,
        name: str,
        sources: Iterable[Source | Skipped],
        on_notes: Callable[[list[Event]], object] = lambda events: None,
    ) -> None:
        """For what is not on disk. `on_notes` is given the records that are new."""
        root = replace(self._known(ImportOptions(name)), named=True)
        self._filer.on_notes = on_notes
        try:
            for source in sources:
                if isinstance(source, Skipped):
                    self.report.skipped.append(source)
                else:
                    self._one(root, replace(source, settings=self._settings))
        finally:
            self._filer.flush()

    def _known(self, options: ImportOptions) -> _Root:
        name = name_of(options.path)
        losses = self._record.last(1, Superseded.KIND, Erasure.KIND)
        self._last_loss = losses[0].seq if losses else 0
        with self._record.reading() as db:
            return _Root(name, options, ledger.last_reads(db, name), ledger.newest_notes(db, name))

    # What has gone

    def _missing(self, root: _Root, files: Collection[str], walk: Walk) -> list[str]:
        """Only what is plainly not there, or is ruled out. What cannot be read may come back."""
        seen, ignored = set(map(name_of, files)), set(walk.ignored)
        unread = {each.source for each in self.report.skipped}
        looked_at = {root.name} if walk.only is None else set(map(name_of, walk.only))
        missing = []
        for source in root.reads.keys() - seen:
            read, around = root.reads[source][1], {source, *map(str, PurePath(source).parents)}
            if around & (seen | unread) or not around & looked_at:
                continue
            # What the owner named inside the folder is read whatever its rules say.
            is_ruled_out = around & ignored and len(read.root or "") <= len(root.name)
            if is_ruled_out or not (_is_on_disk(source) or self._past.is_export(read)):
                missing.append(source)
        if missing and root.name in looked_at and not any(Path(root.options.path).glob("*")):
            advice = "it is empty, as a drive that is not mounted is, so its records are kept"
            self.report.skipped.append(Skipped(root.name, advice))
            return []
        return sorted(missing)

    def _retire(self, root: _Root, sources: Collection[str]) -> None:
        for source in root.reads.keys() & set(sources):
            self._past.note_going(root.reads[source][1])
        if sources:
            self._filer.retire(sources)
            self._last_loss = self._record.size

    # What is there

    def _read(self, root: _Root, files: Iterable[str]) -> None:
        try:
            for file in files:
                skips, seen = len(self.report.skipped), set[str]()
                for source in self._sources(root, file):
                    seen.add(source.name)
                    self._one(root, source)
                if file.lower().endswith(".zip"):
                    self._retire_members(root, name_of(file), seen, self.report.skipped[skips:])
        finally:
            self._filer.flush()

    def _sources(self, root: _Root, file: str) -> Iterator[Source]:
        options = root.options
        settings = replace(self._settings, encoding=options.encoding, ocr=options.ocr)
        try:
            found = unpacked(source_of(file, options.date_order, settings))
        except OSError as error:
            reason = f"it cannot be read ({error.strerror})"
            is_odd = not error.errno or Path(file).is_symlink()
            found = iter([Skipped(name_of(file), "it is not a regular file" if is_odd else reason)])
        for each in found:
            if isinstance(each, Skipped):
                self.report.skipped.append(each)
            else:
                yield each

    def _retire_members(self, root: _Root, zip_: str, seen: set[str], skips: list[Skipped]) -> None:
        if any(skip.source.lower().endswith(".zip") for skip in skips):
            return
        inside = (
            s
            for s, (_, r) in root.reads.items()
            if s.startswith(f"{zip_}/") and not self._past.is_export(r)
        )
        if gone := sorted(set(inside) - seen):
            self._retire(root, gone)

    def _one(self, root: _Root, source: Source) -> None:
        try:
            self._file(root, source)
        except UnicodeError:
            self._skip(source, f"it is not text in {source.encoding}; give --encoding")
        except InputError as error:
            self._skip(
                source, str(error), PassedOver if isinstance(error, UnsupportedError) else Skipped
            )
        except UNREADABLE as error:
            self._skip(source, f"it cannot be read ({error})")

    def _skip(self, source: Source, reason: str, kind: type[Skipped] = Skipped) -> None:
        self.report.skipped.append(kind(source.name, reason))

    def _file(self, root: _Root, source: Source) -> None:
        if source.size > MAX_FILE_BYTES:
            raise InputError(f"it is larger than the limit of {MAX_FILE_BYTES // 10**9} GB")
        seq, last = root.reads.get(source.name, (0, None))
        # A file that was read before need not be recognised, and a film need not be hashed.
        importer = (
            None if last else importer_for(source, named=root.named and source.name == root.name)
        )
        content = _digest(source)
        chosen = f"{root.options.encoding}{root.options.date_order or ''}"
        name = source.name.rpartition("/")[2]
        fingerprint = self._fingerprints.of_bytes(content + f"{name}{chosen}".encode())
        is_same = bool(last and last.fingerprint == fingerprint and not last.is_copy)
        if last and is_same and not self._is_owed(root, seq, last):
            self.report.unchanged_files += 1
            return
        # A file that is imported alone stays in the folders and the source that it came with.
        wider = min(root.name, (last and last.root) or root.name, key=len)
        if (not last or last.is_copy) and self._is_a_copy(root, fingerprint):
            self.report.unchanged_files += 1
            if not last:
                copy = FileRead(source.name, fingerprint, (), wider, is_copy=True)
                self._filer.end(copy, None, replaces=False)
            return
        importer = importer or importer_for(source, named=True)
        earlier: tuple[str, ...] = ()
        if last:
            with self._record.reading() as db:
                earlier, is_old = documents.folders_of(db, source.name), is_same and not last.root
                if is_old and is_reworded(importer) and ledger.has_lost_notes(db, source.name):
                    self.report.unchanged_files += 1  # Its forgotten text would not be recognised.
                    return
        above = source.path.parts[:-1]
        own = above[root.name.rstrip("/").count("/") :] or above[-1:]
        own = tuple(each.removeprefix(f"{UPLOAD}:") for each in own)
        is_mine = self._mine or self._past.is_mine(source, content, last)
        read = FileRead(
            source.name,
            fingerprint,
            folders=max(own, earlier, key=len),
            root=wider,
            vouched=self._fingerprints.of_bytes(content) if is_mine else None,
            former_names=self._past.former_names(content, last),
        )
        self._take(source, importer, read, is_same=is_same)

    def _is_a_copy(self, root: _Root, fingerprint: str) -> bool:
        """Of a file that was read elsewhere. If that has gone, it was moved, and is retired."""
        with self._record.reading() as db:
            others = ledger.held_as(db, fingerprint)
        if others and not any(map(_is_on_disk, others)):
            self._retire(root, others)
            return False
        return bool(others)

    def _is_owed(self, root: _Root, seq: int, last: FileRead) -> bool:
        """Whether it must be read again, although it has not changed."""
        was_cut_off = root.newest.get(last.source, 0) > seq
        is_stale = last.until is not None and last.until < self._settings.today
        may_have_lost = last.shares and self._last_loss > seq
        is_newly_mine = self._mine and not last.vouched
        return not last.root or was_cut_off or is_stale or may_have_lost or is_newly_mine

    def _take(self, source: Source, importer: Importer, read: FileRead, *, is_same: bool) -> None:
        sieve = Sieve(self._forgotten, self._fingerprints, [source.path.name, *read.former_names])
        reading = Drafter(source, importer, self._fingerprints, sieve, mine=bool(read.vouched))
        try:
            for batch in reading.batches():
                self._filer.add(reading, batch)
        except BaseException:
            self.report.skipped += reading.skipped()
            raise
        if not (reading.keys or reading.failures or reading.forgotten):
            self._skip(source, "it holds no text", PassedOver)
        kind = getattr(importer, "name", type(importer).__name__)
        self.report.files[kind] = self.report.files.get(kind, 0) + 1
        self.report.notices += _notices(source, reading)
        is_dated = getattr(importer, "dated_from_today", False)
        read = replace(
            read,
            fingerprint=None if reading.failures or source.doubts else read.fingerprint,
            is_export=not importer.supersedes,
            until=self._settings.today + STAYS_FRESH if is_dated else None,
        )
        # A file of which nothing could be read is broken, not emptied.
        is_whole = bool(reading.keys) or not reading.failures
        self._filer.end(read, reading, replaces=(importer.supersedes or is_same) and is_whole)


def _digest(source: Source) -> bytes:
    digest = hashlib.sha256()
    with source.open() as file:
        while block := file.read(min(HASHED_AT_ONCE, source.size + 1)):
            digest.update(block)
    return digest.digest()


def _is_on_disk(source: str) -> bool:
    """It, or the zip that it is in. What came from a server is taken to be."""
    if not source.startswith("/"):
        return True
    path = Path(source)
    return os.path.lexists(path) or any(
        e.suffix.lower() == ".zip" and e.is_file() for e in path.parents
    )


def _notices(source: Source, reading: Drafter) -> list[Skipped]:
    encoding = vars(source).get("encoding", "utf")  # Only if it was read as text.
    if not (encoding.startswith("utf") or source.settings.encoding):
        return [
            Skipped(source.name, f"it was read as {encoding}; if that is wrong, give --encoding")
        ]
    lost = Skipped(source.name, "some bytes were not text, and are shown as \ufffd")
    return [lost] * reading.has_lost_letters
