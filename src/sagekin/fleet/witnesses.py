"""Members cosign one another's checkpoints, so that none can rewrite its history unseen."""

from dataclasses import dataclass
from typing import ClassVar

from sagekin.background import inbox
from sagekin.errors import SagekinError, VerificationError
from sagekin.fleet import calls, census, wire
from sagekin.fleet.calls import Handler
from sagekin.fleet.seat import Seat
from sagekin.fleet.society import Member
from sagekin.learning.trust import Mark, Trust
from sagekin.record import Draft, Record, merkle, queries
from sagekin.record.checkpoint import Checkpoint
from sagekin.record.witness import cosigned

WITNESSES = 3


@dataclass(frozen=True)
class Seen:
    """A member's checkpoint that we cosigned or, if it has a `fault`, refused."""

    KIND: ClassVar[str] = "fleet-seen"
    member: str
    note: str
    fault: str = ""


@dataclass(frozen=True)
class Attested:
    """Our checkpoint with a witness's C2SP cosignature, or why it gave none."""

    KIND: ClassVar[str] = "fleet-attested"
    witness: str
    note: str = ""
    fault: str = ""


@dataclass(frozen=True)
class _Plea:
    """`proof` leads from the witness's last checkpoint, which had `since` events."""

    note: str
    since: int
    proof: list[bytes]


def seek(seat: Seat) -> list[Attested]:
    """From the members that follow us in the order of keys, so mostly the same ones each time."""
    seat.refresh()
    live = sorted(key for key, report in census.reports(seat).items() if report.is_live)
    ring = [key for key in live if key > seat.keys.key] + [k for k in live if k < seat.keys.key]
    found = [_ask(seat, seat.society.known(key)) for key in ring[:WITNESSES]]
    seat.record.append([Draft(each, "peer", "agent") for each in found])
    return found


def _ask(seat: Seat, witness: Member) -> Attested:
    record = seat.record
    try:
        since = calls.call(seat, witness, "seen", None, int)
        with record.reading():
            head = record.head()
            grew = 0 < since <= head.size
            proof = merkle.prove_consistency(record.node, since, head.size) if grew else []
        plea = _Plea(str(head), since, list(proof))
        return Attested(witness.name, calls.call(seat, witness, "cosign", plea, str))
    except SagekinError as error:
        return Attested(witness.name, fault=str(error))


def suspects(record: Record) -> tuple[str, ...]:
    with record.reading() as db:
        sightings = queries.fields(db, Seen.KIND, ("member", "fault"))
        return tuple(sorted({member for _, _, member, fault in sightings if fault}))


def handlers(seat: Seat) -> dict[str, Handler]:
    record = seat.record

    def last(member: Member) -> Checkpoint | None:
        with record.reading() as db:
            sound = {"member": member.key, "fault": ""}
            found = queries.find(db, Seen.KIND, where=sound, newest_first=True, limit=1)
        return Checkpoint.parse(found[0].read(Seen).note) if found else None

    def seen(member: Member, *_: object) -> int:
        return checkpoint.size if (checkpoint := last(member)) else 0

    def cosign(member: Member, argument: bytes, *_: object) -> str:
        plea = wire.parsed(argument, _Plea)
        new = Checkpoint.parse(plea.note)
        with record.writing():
            old = last(member)
            if plea.since != (old.size if old else 0):
                raise SagekinError("Another of its checkpoints came meanwhile. Try again.")
            try:
                signed = cosigned(record, new, old, plea.proof)
            except VerificationError as error:
                fault = str(error)
                if member.key not in suspects(record):
                    _raise_alarm(record, member, Seen(member.key, str(new), fault))
            else:
                record.add(Draft(Seen(member.key, str(new)), "peer", "agent"))
                return signed
        raise VerificationError(fault)  # Outside the transaction, which must keep the alarm.

    return {"seen": seen, "cosign": cosign}


def _raise_alarm(record: Record, member: Member, seen: Seen) -> None:
    event = record.add(Draft(seen, "peer", "agent"))
    Trust(record).testify([Mark(member.id, "member", "veracity", good=False)])
    inbox.post(record, f"{member.name} changed its history", seen.fault, (event.seq,))
