"""All that the agent reads from: what was imported, watched folders, mailboxes and calendars."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sagekin.background.sensors.accounts import Account
from sagekin.background.sensors.polling import AccountSensor
from sagekin.background.sensors.protocol import CALENDAR, FOLDER, MAILBOX, MAX_SENSORS, Sense
from sagekin.background.sensors.registry import SensorRegistry
from sagekin.errors import InputError, SagekinError
from sagekin.memory.erasure import Eraser, Forgetting
from sagekin.memory.library import Library
from sagekin.plugins import plugins
from sagekin.record.home import Home
from sagekin.record.identity.vault import Scope, Vault
from sagekin.record.settings import enact

FILE, UPLOAD = "file", "upload"


@dataclass(frozen=True)
class SourceState:
    name: str
    """A path, or what the records of a mailbox or a calendar cite."""
    kind: str
    """`folder`, `file`, `upload`, `mailbox` or `calendar`."""
    is_live: bool
    """Whether `serve` keeps it in step."""
    files: int
    records: int
    last_read: str | None
    fault: str


class Sources:
    def __init__(
        self, home: Home, library: Library, sensors: SensorRegistry, eraser: Eraser
    ) -> None:
        self._home = home
        self._library = library
        self._sensors = sensors
        self._eraser = eraser

    def all(self) -> list[SourceState]:
        live, counts = self._live(), self._library.counts()
        states = []
        for name in sorted({*live, *counts}):
            files, records, look = counts.get(name) or (0, 0, self._library.last_look(name))
            kind, fault = name.partition(":")[0], look.fault if look else ""
            if kind not in {MAILBOX, CALENDAR, UPLOAD}:
                kind = FOLDER if Path(name).is_dir() or name in live or files > 1 else FILE
                fault = (
                    fault
                    if Path(name).exists()
                    else "it is not there now, and its records are kept"
                )
            states.append(
                SourceState(
                    name, kind, name in live, files, records, look.time if look else None, fault
                )
            )
        return states

    def _live(self) -> dict[str, tuple[int, Sense]]:
        return {
            sense.target if sense.kind == FOLDER else Account.of(sense).name: (seq, sense)
            for seq, sense in self._sensors.all().items()
            if sense.kind in {FOLDER, MAILBOX, CALENDAR} - plugins("sensors").keys()
        }

    def add(self, kind: str, address: str, password: str | None) -> int:
        """It is read once first, so that a wrong address or password is not kept."""
        account = Account.of(Sense(kind, address))
        if account.user and not password:
            raise InputError(f"The {kind} needs the password of {account.user}.")
        clock, scope = self._home.record.clock, Scope((account.secret,))
        if password:
            Vault.check(account.secret, password)
        AccountSensor(account, self._library, lambda: password or "", clock).look()
        if password:
            self._home.vault.keep(account.secret, password, scope)
        return enact(self._home.record, Sense(kind, account.url.geturl()), MAX_SENSORS)

    def sensor_for(self, sense: Sense) -> AccountSensor:
        account, vault = Account.of(sense), self._home.vault
        return AccountSensor(
            account,
            self._library,
            lambda: vault.lent_to([account.secret], []).get(account.secret, ""),
            lambda: self._home.record.clock(),
        )

    def refresh(self, import_path: Callable[[str], object]) -> None:
        """Read each again. One that fails has its fault noted, and the rest go on."""
        live = self._live()
        for state in self.all():
            with suppress(SagekinError):
                if state.kind in {FOLDER, FILE}:
                    is_by_law = state.is_live and self._sensors.is_watched_by_law(Path(state.name))
                    if not is_by_law:
                        import_path(state.name)
                elif state.is_live:
                    self.sensor_for(live[state.name][1]).look()

    def remove(self, name: str, *, dry_run: bool) -> Forgetting:
        """Its text is not kept out, so the source can be added again."""
        live, known = self._live(), {each.name for each in self.all()}
        addressed = (n for n, (_, sense) in live.items() if sense.target == name)
        name = name if name in known else next(addressed, str(Path(name).expanduser().resolve()))
        if name not in known:
            raise InputError(
                f"{name} is not a source. `sagekin sources` lists them. For a part of one, use "
                "`import --exclude` or `forget --from`."
            )
        seqs = self._library.events_from(name)
        if name in live and not dry_run:
            seq, sense = live[name]
            self._sensors.remove(seq)
            if sense.kind != FOLDER:
                seqs.append(seq)  # Its address may be a secret.
                with suppress(InputError):
                    self._home.vault.drop(Account.of(sense).secret)
        if not seqs:
            return Forgetting((), (), (), dry_run)
        return self._eraser.forget(seqs, None, dry_run=dry_run, keeps_out=False)
