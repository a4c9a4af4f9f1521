"""Reading the record, proving it sound, and moving it."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from sagekin.actions.seals import OWNER_KEY
from sagekin.background import errands, inbox
from sagekin.errors import InputError, WardenError
from sagekin.home.acting import Acting
from sagekin.memory import notes
from sagekin.record import Event, audit, disk
from sagekin.record.audit import Proof
from sagekin.record.checkpoint import Checkpoint
from sagekin.record.identity.profile import Identity
from sagekin.record.layout import KEY, RECORD, VAULT

_BESIDE_THE_KEY = (OWNER_KEY, VAULT)
"""Files that a home has once the owner has signed something or kept a secret."""
_RESTORING = ".restoring"


@contextmanager
def _scratch_in(home: Path) -> Iterator[Path]:
    """It has one name, so that the copy left by a restore that was killed goes with the next."""
    scratch = home / _RESTORING
    with disk.locked_folder(home):
        if (home / RECORD).exists():
            raise InputError(
                f"{home} holds an agent already. Move it away, or restore to another --home."
            )
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir(mode=0o700)
        try:
            yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


@dataclass(frozen=True)
class Status:
    name: str
    home: str
    model: str
    events: int
    records: int
    backlog: int
    """Records that are not embedded yet, which only keywords can find."""
    workspace: str
    waiting: int
    unknown: int
    """Acts that began and have no outcome."""
    assurance: str
    warden: str | None
    serving: bool
    mode: str
    reason: str | None
    """For a mode other than `wake`."""
    energy: float
    errands: int
    inbox: int


class Upkeep(Acting):
    def status(self) -> Status:
        with self.record.reading():
            counts = (self.record.size, notes.count(self.record), self.index.backlog())
        assurance, warden = "A2", self.warden.socket
        try:
            if relay := self._relay():
                relay.keys()
                relay.catch_up()
                assurance = "A3"
        except WardenError:
            assurance, warden = "none", f"{warden} (not answering, so nothing acts)"
        where = (self.profile.name, str(self.home), self.model.spec)
        shift = self.mode()
        return Status(
            *(*where, *counts, str(self.workspace), *self._unfinished(), assurance, warden),
            *(self.is_serving, shift.mode, shift.reason or None, round(self.energy(), 1)),
            *(errands.waiting_on(self.record), inbox.unread_count(self.record)),
        )

    def log(
        self, count: int = 20, *, kinds: Sequence[str] = (), before: int | None = None
    ) -> list[Event]:
        """The newest events, oldest first."""
        return self.record.last(count, *kinds, before=before)

    def checkpoint(self) -> str:
        """A signed note to keep elsewhere. `verify` then exposes a rollback or a dropped tail."""
        relay = self._relay()
        return relay.cosign() if relay else str(self.record.head())

    def verify(self, checkpoint: str | None = None) -> int:
        """Returns the number of events, or raises VerificationError with the first bad one."""
        saved = None if checkpoint is None else Checkpoint.parse(checkpoint)
        events = audit.verify(self.record, saved)
        if relay := self._relay():
            relay.witnessed()
        return events

    def prove_inclusion(self, seq: int) -> Proof:
        return audit.prove_inclusion(self.record, seq)

    def prove_consistency(self, checkpoint: str) -> Proof:
        return audit.prove_consistency(self.record, Checkpoint.parse(checkpoint))

    def rebuild(self) -> int:
        """Verify the log, then derive every view from it afresh. Returns the number of events."""
        events = audit.verify(self.record)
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
            files = (self.home / name for name in (KEY, *_BESIDE_THE_KEY))
            backup.write(self.record, [file for file in files if file.exists()], path, passphrase)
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
        with disk.explained():
            path.mkdir(mode=0o700, parents=True, exist_ok=True)
            with _scratch_in(path) as scratch:
                names = backup.unpack(file, [KEY, RECORD], _BESIDE_THE_KEY, scratch, passphrase)
                with cls.open(scratch, create=False) as restored:
                    audit.verify(restored.record)
                path.chmod(0o700)
                for name in names:  # The record goes last: it is what makes a home.
                    (scratch / name).replace(path / name)
        with cls.open(path, create=False) as restored:
            return restored.whoami()
