"""Reading the record, proving it sound, and moving it."""

import os
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sagekin import disk
from sagekin.errors import InputError
from sagekin.home.folder import KEY, RECORD, Folder
from sagekin.identity.profile import Identity
from sagekin.record import Event, audit
from sagekin.record.audit import Proof
from sagekin.record.checkpoint import Checkpoint

ASSURANCE = "A0"
"""The agent records and does not act, so there is no gate to assure."""


@dataclass(frozen=True)
class Status:
    name: str
    home: str
    model: str
    events: int
    records: int
    backlog: int
    """Records that are not embedded yet, which only keywords can find."""
    assurance: str


class Upkeep(Folder):
    def status(self) -> Status:
        with self.record.reading() as db:
            [records] = db.execute("SELECT documents FROM keyword_totals").fetchone()
            counts = (self.record.size, records, self.index.backlog())
        return Status(self.profile.name, str(self.home), self.model.spec, *counts, ASSURANCE)

    def log(
        self, count: int = 20, *, kinds: Sequence[str] = (), before: int | None = None
    ) -> list[Event]:
        """The newest events, oldest first."""
        return self.record.last(count, *kinds, before=before)

    def checkpoint(self) -> str:
        """A signed note to keep elsewhere. `verify` then exposes a rollback or a dropped tail."""
        return str(self.record.head())

    def verify(self, checkpoint: str | None = None) -> int:
        """Returns the number of events, or raises VerificationError with the first bad one."""
        return audit.verify(
            self.record, None if checkpoint is None else Checkpoint.parse(checkpoint)
        )

    def prove_inclusion(self, seq: int) -> Proof:
        return audit.prove_inclusion(self.record, seq)

    def prove_consistency(self, checkpoint: str) -> Proof:
        return audit.prove_consistency(self.record, Checkpoint.parse(checkpoint))

    def rebuild(self) -> int:
        """Verify the log, then derive every view from it afresh. Returns the number of events."""
        events = self.verify()
        self.record.rebuild()
        self.record.scrub()
        return events

    def backup(self, target: str | os.PathLike[str], passphrase: str | None = None) -> Path:
        """Write the whole agent, its private key included, to one file."""
        from sagekin.record import backup

        path = self._outside(target)
        if path.exists():
            raise InputError(f"{path} exists already. Remove it, or choose another name.")
        with disk.explained():
            backup.write(self.record, [self.home / KEY], path, passphrase)
        self._note_copy(path)
        return path

    @classmethod
    def restore(
        cls,
        source: str | os.PathLike[str],
        home: str | os.PathLike[str],
        passphrase: str | None = None,
    ) -> Identity:
        """Make `home` the agent in a backup. Nothing is put there unless its log verifies."""
        from sagekin.record import backup

        file, path = Path(source).expanduser(), Path(home).expanduser().absolute()
        if not file.is_file():
            raise InputError(f"There is no file {file}. Check the path.")
        if (path / RECORD).exists():
            raise InputError(
                f"{path} holds an agent already. Move it away, or restore to another --home."
            )
        with disk.explained():
            path.mkdir(mode=0o700, parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=path) as scratch:
                backup.unpack(file, [KEY, RECORD], Path(scratch), passphrase)
                with cls.open(scratch, create=False) as restored:
                    restored.verify()
                    identity = restored.whoami()
                path.chmod(0o700)
                for name in (KEY, RECORD):  # The record goes last: it is what makes a home.
                    Path(scratch, name).replace(path / name)
        return identity
