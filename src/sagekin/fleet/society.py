"""A society, as what follows from its ledger: a chain of signed entries that anyone can replay."""

import hashlib
from dataclasses import dataclass, field
from typing import Annotated

from msgspec import Meta, Struct

from sagekin.actions.law.rules import Rule
from sagekin.errors import DeniedError, InputError, VerificationError
from sagekin.fleet import wire
from sagekin.fleet.wire import Letter
from sagekin.record.identity.lct import lct_id
from sagekin.record.signatures import verify_signature

FOUNDER = "founder"
ROLES = {
    "member": frozenset[str](),
    "steward": frozenset({"invite", "remove"}),
    "lawmaker": frozenset({"amend"}),
    FOUNDER: frozenset({"invite", "remove", "amend", "appoint"}),
}
MAX_MEMBERS, MAX_RULES = 1000, 200
Key = Annotated[str, Meta(pattern=r"\A[0-9a-f]{64}\Z")]
Name = Annotated[str, Meta(min_length=1, max_length=64)]


class Standing(Struct, frozen=True):
    """`only` names the kinds of job that the member may ask for. None is all of them."""

    role: str = "member"
    only: frozenset[str] | None = None

    def covers(self, other: "Standing") -> bool:
        """Authority that is handed on can only narrow."""
        jobs = self.only is None or (other.only is not None and other.only <= self.only)
        return jobs and other.role in ROLES and ROLES[other.role] <= ROLES[self.role]


class Card(Struct, frozen=True):
    """`vouch` is the agent's own signature on its fleet key, which ties that key to its id."""

    name: Name
    agent_key: Key
    box: Key
    vouch: str


class Charter(Struct, frozen=True, tag=True):
    name: Name
    purpose: Annotated[str, Meta(max_length=2000)]
    founder: Card


class Invitation(Struct, frozen=True, tag=True):
    """Whoever holds the private half of `key` may join, once."""

    key: Key
    standing: Standing
    expires: float


class Joining(Struct, frozen=True, tag=True):
    card: Card
    invitation: Key
    proof: str


class Appointment(Struct, frozen=True, tag=True):
    """With no `standing` it is a removal, which a member may also make of itself."""

    member: Key
    standing: Standing | None


class Amendment(Struct, frozen=True, tag=True):
    rule: Rule


class Repeal(Struct, frozen=True, tag=True):
    entry: int


Change = Charter | Invitation | Joining | Appointment | Amendment | Repeal


class Entry(Struct, frozen=True):
    previous: str
    change: Change


@dataclass(frozen=True)
class Member:
    key: str
    card: Card
    standing: Standing

    @property
    def id(self) -> str:
        return lct_id(bytes.fromhex(self.card.agent_key))

    @property
    def name(self) -> str:
        """Most agents keep the default name, so the start of the key tells them apart."""
        return f"{self.card.name}-{self.key[:6]}"


@dataclass
class Society:
    id: str
    founder: str
    """The key that must sign the charter."""
    name: str = ""
    purpose: str = ""
    head: str = ""
    members: dict[str, Member] = field(default_factory=dict)
    former: dict[str, tuple[Member, float]] = field(default_factory=dict)
    rules: dict[int, Rule] = field(default_factory=dict)
    entries: list[tuple[float, Letter[Entry]]] = field(default_factory=list)
    _invitations: dict[str, tuple[str, Invitation] | None] = field(default_factory=dict)

    @property
    def ledger(self) -> str:
        return f"{self.id}.ledger"

    def find(self, named: str) -> Member:
        """By its name, with or without the suffix, or by its id."""
        found = [
            each
            for each in self.members.values()
            if named.strip().lower() in {each.name.lower(), each.card.name.lower(), each.id}
        ]
        if len(found) != 1:
            names = ", ".join(each.name for each in (found or list(self.members.values()))[:20])
            raise InputError(f"{named[:80]!r} does not name one member. Choose from {names}.")
        return found[0]

    def known(self, key: str) -> Member:
        return self.members.get(key) or self.former[key][0]

    def was_member(self, key: str, time: float) -> bool:
        return key in self.members or (key in self.former and time < self.former[key][1])

    def take(self, data: bytes, time: float) -> None:
        """Apply an entry that the broker stored at `time`. One that raises changes nothing."""
        letter = wire.opened(data, self.ledger, Letter[Entry])
        if letter.body.previous != self.head:
            raise wire.DroppedError("replayed")
        self.check(letter.sender, letter.body.change, time)
        self._apply(letter.sender, letter.body.change, time)
        self.head = hashlib.sha256(data).hexdigest()
        self.entries.append((time, letter))

    def check(self, author: str, change: Change, time: float) -> None:
        match change:
            case Charter():
                if self.entries or author != self.founder:
                    raise DeniedError("The society has its charter already.")
                self._check_signed(change.founder.agent_key, change.founder.vouch, author)
            case Joining():
                self._check_joining(author, change, time)
            case Invitation():
                self._check_power(author, "invite", change.standing)
                if change.key in self._invitations:
                    raise DeniedError("That invitation was made already.")
            case Appointment():
                self._check_appointment(author, change)
            case Amendment():
                self._check_power(author, "amend")
                self._check_rule(change.rule)
            case Repeal():
                self._check_power(author, "amend")
                if change.entry not in self.rules:
                    raise InputError(f"Entry {change.entry} is no rule in force.")

    def _apply(self, author: str, change: Change, time: float) -> None:
        match change:
            case Charter():
                self.name, self.purpose = change.name, change.purpose
                self.members[author] = Member(author, change.founder, Standing(FOUNDER))
            case Invitation():
                self._invitations[change.key] = author, change
            case Joining():
                standing = self._open_invitation(change.invitation)[1].standing
                self.members[author] = Member(author, change.card, standing)
                self._invitations[change.invitation] = None
            case Appointment(member=key, standing=None):
                self.former[key] = self.members.pop(key), time
            case Appointment(member=key, standing=Standing() as standing):
                self.members[key] = Member(key, self.members[key].card, standing)
            case Amendment():
                self.rules[len(self.entries) + 1] = change.rule
            case Repeal():
                del self.rules[change.entry]

    def _check_power(self, author: str, power: str, *over: Standing) -> None:
        if not (member := self.members.get(author)):
            raise DeniedError(f"That takes a member of {self.name}.")
        if power not in ROLES[member.standing.role]:
            able = " or ".join(role for role, powers in ROLES.items() if power in powers)
            raise DeniedError(
                f"Only a {able} may {power}. {member.name} is a {member.standing.role}."
            )
        if not all(map(member.standing.covers, over)):
            raise DeniedError(f"That goes beyond what {member.name} itself may do.")

    def _open_invitation(self, key: str) -> tuple[str, Invitation]:
        if not (found := self._invitations.get(key)):
            raise DeniedError("That invitation has been used. Ask for another.")
        return found

    def _check_joining(self, author: str, joining: Joining, time: float) -> None:
        inviter, invitation = self._open_invitation(joining.invitation)
        if time > invitation.expires:
            raise DeniedError("That invitation has expired. Ask for another.")
        if author in self.members or len(self.members) >= MAX_MEMBERS:
            raise DeniedError(f"It is a member already, or there are {MAX_MEMBERS:,}.")
        if inviter not in self.members:
            raise DeniedError("Whoever made that invitation is no longer a member.")
        self._check_power(inviter, "invite", invitation.standing)
        self._check_signed(joining.invitation, joining.proof, author)
        self._check_signed(joining.card.agent_key, joining.card.vouch, author)

    def _check_appointment(self, author: str, change: Appointment) -> None:
        if not (member := self.members.get(change.member)):
            raise InputError("That is not a member.")
        if change.standing:
            self._check_power(author, "appoint", member.standing, change.standing)
        elif author != change.member:
            self._check_power(author, "remove", member.standing)
        founders = [key for key, each in self.members.items() if each.standing.role == FOUNDER]
        stays = change.standing and change.standing.role == FOUNDER
        if founders == [change.member] and len(self.members) > 1 and not stays:
            raise DeniedError("The society would have no founder. Appoint another first.")

    def _check_rule(self, rule: Rule) -> None:
        from sagekin.actions.law import evaluator

        if len(self.rules) >= MAX_RULES:
            raise InputError(f"A society has at most {MAX_RULES} rules. Repeal one.")
        evaluator.validate(rule.cedar, "The rule")

    def _check_signed(self, key: str, signature: str, newcomer: str) -> None:
        try:
            given = bytes.fromhex(signature)
        except ValueError:
            raise VerificationError("A signature is not in hex.") from None
        verify_signature(bytes.fromhex(key), given, welcome(self.id, newcomer), what="a joining")


def welcome(society: str, key: str) -> bytes:
    """What an agent's key and an invitation's each sign, to let a fleet key in."""
    return f"sagekin-fleet/1 welcome {society} {key}".encode()


def role_named(role: str, only: tuple[str, ...] = ()) -> Standing:
    if role.lower() not in ROLES:
        raise InputError(f"There is no role {role[:40]!r}. They are {', '.join(ROLES)}.")
    return Standing(role.lower(), frozenset(only) or None)
