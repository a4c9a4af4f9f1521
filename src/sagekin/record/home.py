"""An agent's home, opened: its key, its vault, its record, and who lives there."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path
from zoneinfo import ZoneInfo

from sagekin.errors import InputError
from sagekin.record import disk
from sagekin.record.events import Draft
from sagekin.record.identity import lct
from sagekin.record.identity.keys import FileKey
from sagekin.record.identity.profile import Identity, Profile, zone_named
from sagekin.record.identity.vault import Vault
from sagekin.record.layout import KEY, RECORD, VAULT, default_home
from sagekin.record.store import Record, View

Clock = Callable[[], datetime]
PathLike = str | os.PathLike[str]


def now() -> datetime:
    return datetime.now(UTC).astimezone()


def located(home: PathLike | None, *, must_exist: bool) -> Path:
    """The folder that is meant, which is the default one if none is given."""
    path = Path(home or default_home()).expanduser().absolute()
    if must_exist and not (path / RECORD).exists():
        raise InputError(f"There is no agent in {path}. Check --home, or run `sagekin init`.")
    return path


@contextmanager
def creating(path: Path) -> Iterator[None]:
    """Makes the folder and its key. Open it inside this, so that two processes make one agent."""
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    with disk.locked(path / "create.lock"):
        path.chmod(0o700)
        if not (path / KEY).exists():
            FileKey.create(path / KEY)
        yield


class Home:
    def __init__(self, path: Path, views: Sequence[View], clock: Clock = now) -> None:
        """A view that is left out catches up when the home is next opened with it."""
        self.path = path
        self.key = FileKey(path / KEY)
        self.vault = Vault(path / VAULT, self.key.secret("vault"))
        self.record = Record(path / RECORD, self.key, views, clock)
        self._clock = clock
        self.follow_zone()
        self.record.censor = self.vault.censor

    def profile(self) -> Profile:
        return self.record.latest(Profile) or Profile()

    def workspace(self) -> Path:
        return self.profile().workspace_of(self.path)

    def zone(self) -> ZoneInfo:
        from tzlocal import get_localzone_name

        try:
            return ZoneInfo(self.profile().zone or get_localzone_name() or "UTC")
        except (LookupError, ValueError):
            raise InputError(
                "This machine's time zone has no name. Run `sagekin init --tz Europe/Berlin`."
            ) from None

    def chosen_zone(self) -> ZoneInfo | None:
        """None if it is left to this machine."""
        return ZoneInfo(name) if (name := self.profile().zone) else None

    def follow_zone(self) -> None:
        with suppress(ValueError):  # Someone edited the file, and `verify` says where.
            zone = self.chosen_zone()

            def there() -> datetime:
                # A fixed offset, since sums on a zone's own times skip an hour at a clock change.
                time = self._clock().astimezone(zone)
                return time.astimezone(timezone(time.utcoffset() or timedelta()))

            self.record.clock = there if zone else self._clock

    def contains(self, path: Path) -> bool:
        return path.is_relative_to(self.path.resolve())

    def identity(self) -> Identity:
        key, profile = self.record.signer.public_key, self.profile()
        earlier = tuple(lct.lct_id(old) for _, old in self.record.lineage()[:-1])
        born, workspace = self.record.event(1).time, str(self.workspace())
        return Identity(
            lct.lct_id(key), profile.name, key.hex(), born, profile.persona, workspace, earlier
        )

    def context_token(self) -> dict[str, object]:
        lineage = [(key, self.record.event(seq).when) for seq, key in self.record.lineage()]
        return lct.document(self.record.signer, lineage)

    def rotate_key(self) -> None:
        with disk.explained(), self.key.successor() as public_key:
            self.record.rotate(public_key)

    def set_profile(
        self, name: str | None, persona: str | None, workspace: PathLike | None, zone: str | None
    ) -> None:
        """None leaves a setting as it is. An empty `zone` is the machine's."""
        folder = None if workspace is None else str(Path(workspace).expanduser().resolve())
        if folder and (self.contains(Path(folder)) or Path(folder).is_file()):
            raise InputError(f"The workspace must be a folder outside the home, not {folder}.")
        given = {"name": name, "persona": persona, "workspace": folder}
        given["zone"] = zone and zone_named(zone).key
        with self.record.writing():
            old = self.profile()
            new = replace(
                old, **{key: text.strip() for key, text in given.items() if text is not None}
            )
            if new != old:
                self.record.add(Draft(new, "owner"))
        self.follow_zone()
