"""Live calls from one member to another. They are signed and sealed, and nothing stores them."""

import queue
import secrets
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

import msgspec

from sagekin.background.troubles import described
from sagekin.errors import BrokerError, SagekinError
from sagekin.fleet import census, wire
from sagekin.fleet.seat import Seat
from sagekin.fleet.society import Member
from sagekin.fleet.wire import DroppedError, Letter

PULSE_SECONDS, SILENCE_SECONDS = 1, 15
EPOCH_SECONDS = 600
"""A call quotes the callee's epoch, so only the calls of the last two need be remembered."""
MAX_CALLS = 64
_T = TypeVar("_T")
Handler = Callable[[Member, bytes, Callable[[str], None], Callable[[], bool]], object]
"""It gets the caller, the argument as JSON, where to send text, and whether the caller has gone."""


@dataclass(frozen=True)
class _Call:
    id: Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{32}\Z")]
    epoch: str
    method: str
    """An empty one hangs up the call with this id."""
    sealed: bytes


@dataclass(frozen=True)
class _Part:
    """Text on the way, which is empty for a sign of life, or the end: a `value` or an `error`."""

    nth: int
    text: str = ""
    value: Any = None
    error: str = ""
    is_last: bool = False


def call(
    seat: Seat,
    member: Member,
    method: str,
    argument: object,
    kind: type[_T],
    on_text: Callable[[str], object] = lambda piece: None,
) -> _T:
    """Raises BrokerError if the member is not there, and SagekinError if it fails or refuses."""
    report = census.report_of(seat, member)
    if not (report and report.is_live):
        raise BrokerError(f"{member.name} is not serving. Run `sagekin serve` there.")
    id_, there, parts = (
        secrets.token_hex(16),
        seat.subject("call", member.key),
        queue.Queue[bytes](),
    )
    back = seat.subject("back", seat.keys.key, id_)
    sealed = wire.seal(member.card.box, msgspec.json.encode(argument))
    seat.link.listen(back, lambda _, data: parts.put(data))
    try:
        seat.link.send(there, seat.keys.signed(there, _Call(id_, report.epoch, method, sealed)))
        nth = 0
        while not (part := _next_part(seat, member, back, parts, nth)).is_last:
            on_text(part.text)
            nth += 1
    except BaseException:
        with suppress(BrokerError):
            seat.link.send(there, seat.keys.signed(there, _Call(id_, report.epoch, "", b"")))
        raise
    finally:
        seat.link.stop_listening(back)
    if part.error:
        raise SagekinError(f"{member.name}: {part.error}")
    return wire.parsed(msgspec.json.encode(part.value), kind)


def _next_part(seat: Seat, member: Member, back: str, parts: queue.Queue[bytes], nth: int) -> _Part:
    deadline = time.monotonic() + SILENCE_SECONDS
    while (left := deadline - time.monotonic()) > 0:
        with suppress(DroppedError, queue.Empty):
            sender, sealed = seat.admit(parts.get(timeout=left), back, Letter[bytes])
            part = wire.parsed(seat.keys.unseal(sealed), _Part)
            if sender.key == member.key and part.nth == nth:
                return part
    raise BrokerError(f"{member.name} stopped answering.")


class Switchboard:
    """The callee's side."""

    def __init__(self, seat: Seat, handlers: Mapping[str, Handler]) -> None:
        self._seat = seat
        self._handlers = handlers
        self._epochs: dict[str, set[str]] = {}
        self._began = -float("inf")
        self._open: dict[tuple[str, str], threading.Event] = {}
        self._room = threading.Semaphore(MAX_CALLS)
        self._threads = ThreadPoolExecutor(MAX_CALLS, "call")

    def epoch(self) -> str:
        if time.monotonic() - self._began > EPOCH_SECONDS:
            self._epochs = dict([*self._epochs.items()][-1:]) | {secrets.token_hex(8): set()}
            self._began = time.monotonic()
        return next(reversed(self._epochs))

    def close(self) -> None:
        for gone in list(self._open.values()):
            gone.set()
        self._threads.shutdown(wait=False, cancel_futures=True)

    def ring(self, subject: str, data: bytes) -> None:
        if self._room.acquire(blocking=False):
            job = self._threads.submit(self._answer, subject, data)
            job.add_done_callback(lambda _: self._room.release())
        else:
            self._seat.count("flood")

    def _answer(self, subject: str, data: bytes) -> None:
        try:
            self._seat.refresh()
            caller, asked = self._seat.admit(data, subject, Letter[_Call])
            if not asked.method:
                return self._open.get((caller.key, asked.id), threading.Event()).set()
            if asked.id in (seen := self._epochs.get(asked.epoch, {asked.id})):
                raise DroppedError("replayed")
            seen.add(asked.id)
            return self._run(caller, asked, self._seat.keys.unseal(asked.sealed))
        except DroppedError as error:
            return self._seat.count(str(error))

    def _run(self, caller: Member, asked: _Call, argument: bytes) -> None:
        seat, sending, sent = self._seat, threading.Lock(), 0
        back = seat.subject("back", caller.key, asked.id)
        gone = self._open[caller.key, asked.id] = threading.Event()

        def send(**fields: Any) -> None:
            nonlocal sent
            with sending:
                sealed = wire.seal(caller.card.box, msgspec.json.encode(_Part(sent, **fields)))
                seat.link.send(back, seat.keys.signed(back, sealed))
                sent += 1

        def pulse() -> None:
            with suppress(BrokerError):
                while not gone.wait(PULSE_SECONDS):
                    send()

        threading.Thread(target=pulse, daemon=True).start()
        try:
            handler = self._handlers[asked.method]
            send(
                value=handler(caller, argument, lambda text: send(text=text), gone.is_set),
                is_last=True,
            )
        except Exception as error:
            send(error=described(error), is_last=True)
        finally:
            self._open.pop((caller.key, asked.id)).set()
