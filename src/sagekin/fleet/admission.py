"""Founding a society, inviting to it, joining it and leaving it."""

import base64
import secrets
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Annotated

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from sagekin.actions.law.rules import SocietyLaw
from sagekin.agent import Agent
from sagekin.errors import InputError
from sagekin.fleet import broker, membership, wire
from sagekin.fleet.broker import LocalBroker
from sagekin.fleet.membership import Membership
from sagekin.fleet.seat import Seat
from sagekin.fleet.society import Card, Charter, Invitation, Joining, Key, Standing, welcome
from sagekin.fleet.wire import Keys
from sagekin.record import Draft

PREFIX = "sgs_"
MAX_NAME, MAX_PURPOSE = 64, 2000


@dataclass(frozen=True)
class _Ticket:
    society: Annotated[str, msgspec.Meta(pattern=r"\A[\w-]{1,64}\Z")]
    founder: Key
    broker: str
    seed: Key


def found(
    agent: Agent, name: str, purpose: str, url: str | None, listen: str, replicas: int
) -> Seat:
    if not (0 < len(name) <= MAX_NAME and name.isprintable() and len(purpose) <= MAX_PURPOSE):
        raise InputError(
            f"A society's name is one line of up to {MAX_NAME} characters, and its purpose has up "
            f"to {MAX_PURPOSE:,}."
        )
    _check_free(agent)
    society, local = f"sagekin-{secrets.token_hex(8)}", LocalBroker(agent.home)
    with ExitStack() as undo:
        address = local.create(listen) if url is None else broker.checked(url)
        if url is None:
            undo.callback(local.destroy)
            local.start()
        with _seating(agent, society, Keys(agent.secret).key, address) as seat:
            seat.link.found(society, replicas)
            seat.propose(Charter(name, purpose, _card(seat)))
        undo.pop_all()
    return seat


def invite(seat: Seat, standing: Standing, lasting: timedelta) -> str:
    """The token holds the broker's credentials, so it is a secret even once it has been used."""
    key = Ed25519PrivateKey.generate()
    public = key.public_key().public_bytes_raw().hex()
    seat.propose(Invitation(public, standing, time.time() + lasting.total_seconds()))
    url = seat.keys.unseal(seat.membership.broker).decode()
    ticket = _Ticket(seat.society.id, seat.society.founder, url, key.private_bytes_raw().hex())
    return PREFIX + base64.urlsafe_b64encode(msgspec.json.encode(ticket)).decode().rstrip("=")


def _ticket_in(token: str) -> _Ticket:
    try:
        # Mail and chat wrap a long line, and people paste it with its quotes.
        text = "".join(token.split()).strip("'\"`“”<>").removeprefix(PREFIX)
        return msgspec.json.decode(base64.urlsafe_b64decode(f"{text}=="), type=_Ticket)
    except (ValueError, RecursionError):
        raise InputError("That is not a whole invitation from `sagekin society invite`.") from None


def join(agent: Agent, token: str, url: str | None) -> Seat:
    ticket = _ticket_in(token)
    _check_free(agent)
    key = Ed25519PrivateKey.from_private_bytes(bytes.fromhex(ticket.seed))
    with _seating(
        agent, ticket.society, ticket.founder, broker.checked(url or ticket.broker)
    ) as seat:
        seat.refresh()
        if seat.keys.key not in seat.society.members:  # An earlier try may have got this far.
            proof = key.sign(welcome(ticket.society, seat.keys.key)).hex()
            seat.propose(Joining(_card(seat), key.public_key().public_bytes_raw().hex(), proof))
    return seat


def leave(agent: Agent) -> None:
    agent.record.append([Draft(Membership(), "owner"), Draft(SocietyLaw(), "owner")])


def _check_free(agent: Agent) -> None:
    if membership.of(agent.record):
        raise InputError("This agent is in a society already. Run `sagekin society leave` first.")


@contextmanager
def _seating(agent: Agent, society: str, founder: str, url: str) -> Iterator[Seat]:
    """The agent belongs only once the block has ended well."""
    sealed = wire.seal(Keys(agent.secret).box, url.encode())
    seat = Seat(agent, Membership(society, founder, sealed))
    try:
        yield seat
        with agent.record.writing():
            agent.record.add(Draft(seat.membership, "owner"))
            seat.bind(SocietyLaw(seat.society.name, dict(seat.society.rules)))
            seat.advance(sent=agent.record.size)
    except BaseException:
        seat.close()
        raise


def _card(seat: Seat) -> Card:
    signer = seat.record.signer
    vouch = signer.sign(welcome(seat.society.id, seat.keys.key)).hex()
    return Card(seat.agent.profile.name, signer.public_key.hex(), seat.keys.box, vouch)
