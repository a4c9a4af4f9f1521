"""The paths and addresses that memory reads from: importing them, and how each last went."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from sagekin.errors import InputError
from sagekin.memory import import_options, ledger, notes
from sagekin.memory.ledger import Fingerprints
from sagekin.record import Event, disk
from sagekin.record.home import Home

if TYPE_CHECKING:
    from sagekin.memory.filer import ImportReport
    from sagekin.memory.importers.protocol import Skipped, Source
    from sagekin.memory.ingest import Ingest
    from sagekin.memory.uploads import Upload

LOOKS = "looks.json"
"""When each source was last looked at. A look that finds nothing new writes no event."""
OnProgress = Callable[[int], object]


@dataclass(frozen=True)
class Look:
    time: str
    fault: str = ""


class Library:
    def __init__(self, home: Home, fingerprints: Fingerprints) -> None:
        self._home = home
        self._record = home.record
        self._fingerprints = fingerprints

    def import_paths(
        self,
        paths: Iterable[Path],
        *,
        mine: bool,
        named: bool,
        on_progress: OnProgress,
        **given: Any,
    ) -> "ImportReport":
        """`given` are fields of `ImportOptions`, and are kept for each path."""
        from sagekin.memory.importers.decoding import checked
        from sagekin.memory.importers.ignoring import Rules

        paths = [path.expanduser().resolve() for path in paths]
        if missing := [str(path) for path in paths if not path.exists()]:
            raise InputError(f"There is no file or folder {', '.join(missing)}. Check the path.")
        Rules().with_patterns("", given.get("exclude") or ())
        given |= {"encoding": checked(given["encoding"])} if given.get("encoding") else {}
        ingest = self._ingest(mine=mine, on_progress=on_progress)
        for path in map(str, paths):
            skips = len(ingest.report.skipped)
            ingest.of_path(import_options.settled(self._record, path, **given), named=named)
            self.note_look(path, _fault(ingest.report.skipped[skips:]))
        return ingest.report

    def follow(self, folder: Path, changed: Sequence[Path], admits: Callable[[Path], bool]) -> None:
        """Take in what has changed in a watched folder."""
        ingest, options = self._ingest(), import_options.settled(self._record, str(folder))
        ingest.of_path(options, named=False, only=set(map(str, changed)), admits=admits)
        self.note_look(str(folder), _fault(ingest.report.skipped))

    def take(
        self, name: str, sources: Iterable["Source"], on_notes: Callable[[list[Event]], object]
    ) -> None:
        """From a server, whose address is `name`."""
        ingest = self._ingest()
        ingest.of_sources(name, sources, on_notes)
        self.note_look(name, _fault(ingest.report.skipped))

    def upload(
        self, files: Sequence["Upload"], *, mine: bool, on_progress: OnProgress
    ) -> "ImportReport":
        from sagekin.memory import uploads

        ingest = self._ingest(mine=mine, on_progress=on_progress)
        for root, held in uploads.by_root(files).items():
            skips, wanted = len(ingest.report.skipped), uploads.wanted(held)
            ingest.report.ignored += len(held) - len(wanted)
            ingest.of_sources(root, uploads.sources(held, wanted))
            self.note_look(root, _fault(ingest.report.skipped[skips:]))
        return ingest.report

    def _ingest(self, **options: Any) -> "Ingest":
        from sagekin.memory.importers.protocol import Settings
        from sagekin.memory.ingest import Ingest

        settings = Settings(self._record.clock().date(), self._home.chosen_zone())
        return Ingest(self._record, self._fingerprints, settings, **options)

    def files_read(self, name: str) -> set[str]:
        with self._record.reading() as db:
            return set(ledger.last_reads(db, name))

    def counts(self) -> dict[str, tuple[int, int, Look]]:
        """For each source, its files, its records in recall, and its last look."""
        with self._record.reading() as db:
            roots = ledger.roots(db)
        return {
            root: (files, records, self.last_look(root) or Look(self._record.event(seq).time))
            for root, (files, records, seq) in roots.items()
        }

    def events_from(self, name: str) -> list[int]:
        """Its records, their earlier versions, and what was noted of its files."""
        with self._record.reading() as db:
            reads = ledger.reads_under(db, name)
        options = import_options.kept_for(self._record, name)
        return [*notes.imported_under(self._record, name), *reads, *options]

    # Looks

    def last_look(self, name: str) -> Look | None:
        return self._looks().get(self._key(name))

    def has_faults(self) -> bool:
        return any(look.fault for look in self._looks().values())

    def note_look(self, name: str, fault: str = "") -> None:
        look = Look(
            self._record.clock().isoformat(timespec="seconds"), self._home.vault.redact(fault)
        )
        self._change(lambda looks: looks | {self._key(name): look})

    def clear_faults(self) -> None:
        """They may name a file that has been forgotten."""
        if self.has_faults():
            self._change(lambda looks: {key: Look(look.time) for key, look in looks.items()})

    def _key(self, name: str) -> str:
        return self._fingerprints.of_bytes(name.encode(errors="replace"))

    def _looks(self) -> dict[str, Look]:
        with suppress(OSError, msgspec.DecodeError):
            return msgspec.json.decode((self._home.path / LOOKS).read_bytes(), type=dict[str, Look])
        return {}

    def _change(self, change: Callable[[dict[str, Look]], dict[str, Look]]) -> None:
        path = self._home.path / LOOKS
        with suppress(OSError), disk.locked(path.with_suffix(".lock")):
            disk.write_whole(path, msgspec.json.encode(change(self._looks())))


def _fault(skipped: "Sequence[Skipped]") -> str:
    from sagekin.memory.importers.protocol import PassedOver

    faults = [each for each in skipped if not isinstance(each, PassedOver)]
    more = f" ({len(faults) - 1:,} more)" * (len(faults) > 1)
    return f"{faults[0].source}: {faults[0].reason}{more}" if faults else ""
