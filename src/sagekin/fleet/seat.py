"""An agent's place in a society: its copy of the ledger, and the check on all that it hears."""

import threading
import time
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import ClassVar, TypeVar

from sagekin.actions.law.rules import SocietyLaw
from sagekin.agent import Agent
from sagekin.errors import DeniedError, SagekinError, VerificationError
from sagekin.fleet import wire
from sagekin.fleet.broker import LocalBroker
from sagekin.fleet.link import Link, Stored
from sagekin.fleet.membership import Membership
from sagekin.fleet.society import Change, Entry, Member, Society
from sagekin.fleet.wire import DroppedError, Keys, Letter
from sagekin.record import Draft

PAGE = 500
TRIES = 50
"""To append to the ledger while others do."""
_B = TypeVar("_B")


@dataclass(frozen=True)
class Ledgered:
    """An entry of the ledger, with the broker's number and time for it."""

    KIND: ClassVar[str] = "society-entry"
    society: str
    seq: int
    time: float
    data: bytes


@dataclass(frozen=True)
class Progress:
    """How far the broker's streams were read, the last job sent, and the messages dropped."""

    KIND: ClassVar[str] = "fleet-progress"
    society: str
    ledger: int = 0
    news: int = 0
    sent: int = 0
    dropped: dict[str, int] = field(default_factory=dict)
    withdrawn: int = 0
    """The last erasure whose jobs were taken back from the broker."""


class Seat:
    def __init__(self, agent: Agent, membership: Membership) -> None:
        self.agent, self.record, self.membership = agent, agent.record, membership
        self.keys = Keys(agent.secret)
        self.link = Link(self.keys.unseal(membership.broker).decode())
        self.society = Society(membership.society, membership.founder)
        self._lock = threading.RLock()
        self._last: Ledgered | None = None
        self._read, self._refreshed = 0, -float("inf")
        self._dropped = Counter[str]()
        self._replay_our_copy()

    def close(self) -> None:
        self.link.close()

    def subject(self, *parts: str) -> str:
        return ".".join([self.society.id, *parts])

    @property
    def me(self) -> Member:
        if not (member := self.society.members.get(self.keys.key)):
            raise DeniedError(
                f"This agent is no longer a member of {self.society.name}. "
                "`sagekin society leave` drops it and its law."
            )
        return member

    # The ledger

    def refresh(self, unless_within: float = 0) -> None:
        """Take in the entries that are new. It costs one round trip when there are none."""
        with self._lock:
            if time.monotonic() - self._refreshed < unless_within:
                return
            if not self._read and (broker := LocalBroker(self.agent.home)).exists:
                broker.start()
            read, self._read = self._read, 0  # After a failure, all is checked afresh.
            if not read:
                read = self._check_continuity()
            while page := self.link.read(self.society.ledger, read, PAGE):
                self._take(page)
                read = page[-1].seq
            self._read, self._refreshed = read, time.monotonic()

    def propose(self, change: Change) -> int:
        """Returns the number of its entry. The broker orders rival entries; each member judges."""
        for _ in range(TRIES):
            with self._lock:
                self.refresh()
                self.society.check(self.keys.key, change, time.time())
                data = self.keys.signed(self.society.ledger, Entry(self.society.head, change))
                wire.opened(data, self.society.ledger, Letter[Entry])
                number = len(self.society.entries) + 1
                if self.link.store_after(self._read, self.society.ledger, data):
                    self.refresh()
                    if len(self.society.entries) >= number:
                        return number
                    raise DeniedError("The entry was not valid at the broker's time. Check clocks.")
        raise SagekinError("The ledger is too busy. Try again.")

    def _replay_our_copy(self) -> None:
        """An entry that was forgotten here is fetched again, with all that follow it."""
        for page in self.record.pages(Ledgered.KIND):
            for entry in (event.read(Ledgered) for event in page if event.body):
                if entry.society == self.society.id:
                    try:
                        self.society.take(entry.data, entry.time)
                    except SagekinError:
                        continue
                    self._last = entry

    def _check_continuity(self) -> int:
        if not self._last:
            return 0
        found = self.link.read(self.society.ledger, self._last.seq - 1, 1)
        if [each.data for each in found] != [self._last.data]:
            raise VerificationError(
                f"The ledger at {self.link.name} lacks entries that this agent has seen: it was "
                "rewritten or rolled back. Restore the broker's store."
            )
        return self._last.seq

    def _take(self, page: list[Stored]) -> None:
        with self.record.writing():
            seen, kept = self.progress().ledger, self.record.last(PAGE, Ledgered.KIND)
            copied = [event.read(Ledgered) for event in kept if event.body]
            for stored in page:
                try:
                    self.society.take(stored.data, stored.time)
                except SagekinError as error:
                    if stored.seq > seen:
                        self.count(str(error) if isinstance(error, DroppedError) else "unlawful")
                    continue
                self._last = Ledgered(self.society.id, stored.seq, stored.time, stored.data)
                if self._last not in copied:
                    self.record.add(Draft(self._last, "peer", "agent"))
            law = SocietyLaw(self.society.name, dict(self.society.rules))
            if page[-1].seq >= seen and self.record.latest(Membership) == self.membership:
                self.bind(law)
            self.advance(ledger=page[-1].seq)

    def bind(self, law: SocietyLaw) -> None:
        """Hand the law to the gate, which knows nothing of fleets."""
        if self.record.latest(SocietyLaw) != law:
            self.record.add(Draft(law, "peer", "agent"))

    # What it hears

    def admit(
        self, data: bytes, subject: str, kind: type[Letter[_B]], when: float = float("inf")
    ) -> tuple[Member, _B]:
        """Raises DroppedError unless a member signed it: one who was so at `when`, if given."""
        letter = wire.opened(data, subject, kind)
        if not self.society.was_member(letter.sender, when):
            raise DroppedError("removed" if letter.sender in self.society.former else "stranger")
        return self.society.known(letter.sender), letter.body

    def count(self, why: str) -> None:
        """A flood of these costs no write. They are kept at the next `advance`."""
        self._dropped[why] += 1

    def progress(self) -> Progress:
        found = self.record.latest(Progress)
        return found if found and found.society == self.society.id else Progress(self.society.id)

    def advance(
        self, ledger: int = 0, news: int = 0, sent: int = 0, withdrawn: int = 0
    ) -> Progress:
        with self.record.writing():
            old, (dropped, self._dropped) = self.progress(), (self._dropped, Counter())
            new = replace(
                old,
                ledger=max(ledger, old.ledger),
                news=max(news, old.news),
                sent=max(sent, old.sent),
                withdrawn=max(withdrawn, old.withdrawn),
                dropped=dict(dropped + Counter(old.dropped)),
            )
            if new != old:
                self.record.add(Draft(new, "agent", "agent"))
        return new
