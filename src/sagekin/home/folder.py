"""Opening a home: its key, its record, who lives there and which model speaks for it."""

import logging
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path
from typing import TYPE_CHECKING, Self
from zoneinfo import ZoneInfo

from sagekin.actions.acts import ActsView
from sagekin.background import modes
from sagekin.background.errands import ErrandsView
from sagekin.background.modes import Demand, Shift, Vitals
from sagekin.errors import InputError, StorageError, VerificationError
from sagekin.learning.episodes import EpisodesView
from sagekin.learning.notebook import PagesView
from sagekin.learning.trust import TrustView
from sagekin.memory import salience
from sagekin.memory.consolidation import ConsolidationView
from sagekin.memory.facts import FactsView
from sagekin.memory.ledger import Fingerprints, LedgerView
from sagekin.memory.notes import NotesView
from sagekin.memory.recall import Recall
from sagekin.memory.vectors import Vectors
from sagekin.models.carriers.choice import ModelChoice, StrongerChoice
from sagekin.models.carriers.protocol import Carrier
from sagekin.models.meter import Metered
from sagekin.record import Draft, Record, View, disk
from sagekin.record.events import Copied
from sagekin.record.identity import lct
from sagekin.record.identity.keys import FileKey
from sagekin.record.identity.profile import Identity, Profile, zone_named
from sagekin.record.identity.tokens import Tokens
from sagekin.record.identity.vault import Vault
from sagekin.record.layout import KEY, RECORD, VAULT, default_home

if TYPE_CHECKING:
    from sagekin.models.carriers.builds import Build

log = logging.getLogger(__name__)

PREFIXES = "prefixes"
SERVING = "serve.lock"
SCRUB_OWED = "scrub-owed"
"""Present from just before an erasure until no file holds the text, so a crash cannot end it."""
FORGETTING = "forget.lock"
"""Held while a scrub is owed, so that the end of one scrub does not cancel the debt of the next."""


def _now() -> datetime:
    return datetime.now(UTC).astimezone()


class Folder:
    def __init__(self, path: Path, carrier: Carrier | None, clock: Callable[[], datetime]) -> None:
        self.home = path
        self._given = carrier
        self._opened: dict[str, tuple[ModelChoice, Carrier]] = {}
        self._key = key = FileKey(path / KEY)
        self._vault = Vault(path / VAULT, key.secret("vault"))
        vectors = Vectors()
        views: list[View] = [NotesView(), vectors, LedgerView(), FactsView(), ConsolidationView()]
        views += [ActsView(), salience.SalienceView(), TrustView(), ErrandsView(), EpisodesView()]
        views += [PagesView()]
        self.record = Record(path / RECORD, key, views, clock)
        self._clock = clock
        self.follow_zone()
        self.record.censor = self._vault.censor
        self._size_at_open, self._closed = self.record.size, False
        self.index = Recall(self.record, vectors, salience.of_notes)
        self.fingerprints = Fingerprints(key.secret("fingerprints"))

    @classmethod
    def open(
        cls,
        home: str | os.PathLike[str] | None = None,
        *,
        create: bool = True,
        carrier: Carrier | None = None,
        clock: Callable[[], datetime] = _now,
    ) -> Self:
        """Open the agent in `home`. A `carrier` stands in for the chosen model."""
        path = Path(home or default_home()).expanduser().absolute()
        with disk.explained():
            if (path / RECORD).exists():
                agent = cls(path, carrier, clock)
                agent._finish_forgetting()
                return agent
            if not create:
                raise InputError(
                    f"There is no agent in {path}. Check --home, or run `sagekin init`."
                )
            path.mkdir(mode=0o700, parents=True, exist_ok=True)
            with disk.locked(path / "create.lock"):
                path.chmod(0o700)
                if not (path / KEY).exists():
                    FileKey.create(path / KEY)
                return cls(path, carrier, clock)

    def close(self) -> None:
        for _, carrier in self._opened.values():
            carrier.close()
        self.record.close()
        self._closed = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _finish_forgetting(self) -> None:
        """A scrub needs room for a second copy of the record. Without it, the home still opens."""
        if not (self.home / SCRUB_OWED).exists():
            return
        try:
            # Whoever holds the lock is alive, and is about to scrub.
            with suppress(BlockingIOError), disk.locked(self.home / FORGETTING, wait=False):
                self._scrub()
        except (OSError, StorageError) as error:
            log.warning("Forgotten text may still be in the home's files. %s", error)

    def _scrub(self) -> None:
        """Clear what outlives an erasure: saved KV caches, a loaded engine, and old pages."""
        if not (self.home / SCRUB_OWED).exists():
            return
        if (self.home / PREFIXES).exists():
            self.stop_engines()
            shutil.rmtree(self.home / PREFIXES, ignore_errors=True)
        self.record.scrub()
        (self.home / SCRUB_OWED).unlink(missing_ok=True)

    def _outside(self, target: str | os.PathLike[str]) -> Path:
        path = Path(target).expanduser().resolve()
        if path.is_relative_to(self.home.resolve()):
            raise InputError(f"{path} is inside the home. Keep copies outside it.")
        return path

    def _note_copy(self, path: Path) -> None:
        """So that `forget` can name it. A copy is worth most when the home cannot be written."""
        with suppress(StorageError, VerificationError):
            self.record.add(Draft(Copied(str(path)), "owner"))

    # Identity

    @property
    def profile(self) -> Profile:
        return self.record.latest(Profile) or Profile()

    @property
    def workspace(self) -> Path:
        return self.profile.workspace_of(self.home)

    @property
    def tokens(self) -> Tokens:
        return Tokens(self.record)

    @property
    def zone(self) -> ZoneInfo:
        """The owner's time zone, which is the machine's until one is chosen."""
        from tzlocal import get_localzone_name

        try:
            return ZoneInfo(self.profile.zone or get_localzone_name() or "UTC")
        except (LookupError, ValueError):
            raise InputError(
                "This machine's time zone has no name. Run `sagekin init --tz Europe/Berlin`."
            ) from None

    def follow_zone(self) -> None:
        """Have the record's clock show the owner's time, for the law's hours and for dates."""
        with suppress(ValueError):  # Someone edited the file, and `verify` says where.
            zone = ZoneInfo(name) if (name := self.profile.zone) else None

            def there() -> datetime:
                # A fixed offset, since sums on a zone's own times skip an hour at a clock change.
                now = self._clock().astimezone(zone)
                return now.astimezone(timezone(now.utcoffset() or timedelta()))

            self.record.clock = there if zone else self._clock

    def whoami(self) -> Identity:
        key, profile = self.record.signer.public_key, self.profile
        earlier = tuple(lct.lct_id(old) for _, old in self.record.lineage()[:-1])
        born, workspace = self.record.event(1).time, str(self.workspace)
        return Identity(
            lct.lct_id(key), profile.name, key.hex(), born, profile.persona, workspace, earlier
        )

    def secret(self, purpose: str) -> bytes:
        """A key for one purpose, which outlives a rotation."""
        return self._key.secret(purpose)

    def rotate_key(self) -> Identity:
        """Sign with a new key and destroy the old. Its checkpoints still verify."""
        with disk.explained(), self._key.successor() as public_key:
            self.record.rotate(public_key)
        return self.whoami()

    def lct(self) -> dict[str, object]:
        """The agent's Web4 Linked Context Token, as JSON-LD."""
        lineage = [(key, self.record.event(seq).when) for seq, key in self.record.lineage()]
        return lct.document(self.record.signer, lineage)

    def set_profile(
        self,
        *,
        name: str | None = None,
        persona: str | None = None,
        workspace: str | os.PathLike[str] | None = None,
        zone: str | None = None,
    ) -> Identity:
        """Change what is given. The id and the key stay."""
        folder = None if workspace is None else str(Path(workspace).expanduser().resolve())
        if folder and (Path(folder).is_relative_to(self.home.resolve()) or Path(folder).is_file()):
            raise InputError(f"The workspace must be a folder outside the home, not {folder}.")
        given = {"name": name, "persona": persona, "workspace": folder}
        given["zone"] = None if zone is None else zone_named(zone).key
        with self.record.writing():
            old = self.profile
            new = replace(
                old, **{key: text.strip() for key, text in given.items() if text is not None}
            )
            if new != old:
                self.record.add(Draft(new, "owner"))
        self.follow_zone()
        return self.whoami()

    # The model

    @property
    def model(self) -> ModelChoice:
        return self.record.latest(ModelChoice) or ModelChoice()

    def use_model(
        self,
        spec: str,
        *,
        name: str | None = None,
        context: int | None = None,
        native_tools: bool | None = None,
    ) -> ModelChoice:
        """Choose the model. Nothing is fetched or contacted until it is needed."""
        choice = ModelChoice(spec.strip(), name, context, native_tools).checked()
        self.record.add(Draft(choice, "owner"))
        return choice

    @property
    def stronger(self) -> ModelChoice | None:
        choice = self.record.latest(StrongerChoice)
        return choice if choice and choice.spec else None

    def use_stronger(
        self,
        spec: str | None,
        *,
        name: str | None = None,
        context: int | None = None,
        native_tools: bool | None = None,
    ) -> None:
        """A second model, for the kinds of request that the first keeps getting wrong."""
        choice = StrongerChoice((spec or "").strip(), name, context, native_tools)
        self.record.add(Draft(choice.checked() if spec else choice, "owner"))

    @property
    def carrier(self) -> Carrier:
        return self._given or self._open(self.model)

    def _open(self, choice: ModelChoice) -> Carrier:
        if (held := self._opened.get(choice.KIND)) and held[0] != choice:
            self._opened.pop(choice.KIND)[1].close()
        if choice.KIND not in self._opened:
            with disk.explained():
                self._opened[choice.KIND] = (choice, choice.open(self.home / PREFIXES))
        return self._opened[choice.KIND][1]

    def metered(
        self,
        must_yield: Callable[[], bool] | None = None,
        *,
        stronger: bool = False,
        cancelled: Callable[[], bool] = lambda: False,
    ) -> Carrier:
        """The carrier as all of the agent's own work uses it."""
        choice = self.stronger if stronger else None
        carrier = self._open(choice) if choice else self.carrier
        return Metered(carrier, self.record, must_yield, cancelled)

    def energy(self) -> float:
        return modes.energy(self.record)

    @property
    def is_serving(self) -> bool:
        return disk.is_held(self.home / SERVING, exclusively=True)

    def mode(self) -> Shift:
        """The mode that `serve` is in or, without it, the one that the energy calls for."""
        shift = self.record.latest(Shift) if self.is_serving else None
        return shift or modes.called_for("wake", self.energy(), Vitals(), Demand())

    @staticmethod
    def engine() -> "Build":
        """The build of llama.cpp that runs model files, for all of this user's agents."""
        from sagekin.models.carriers import builds

        return builds.chosen()

    @classmethod
    def use_engine(cls, program: str) -> "Build":
        """`program` is a llama-server, or `built-in`."""
        from sagekin.models.carriers import builds

        with disk.explained():
            builds.choose(program)
        cls.stop_engines()
        return builds.chosen()

    @staticmethod
    def stop_engines() -> int:
        """Unload the embedded engines now, rather than when they idle out."""
        from sagekin.models.carriers.engine import Engine

        engines = Engine.running()
        for engine in engines:
            engine.stop()
        return len(engines)
