"""The connection to a NATS broker, for code that runs on plain threads.

It connects when it is next needed, so a caller outlives an outage by trying again.
"""

import asyncio
import base64
import json
import re
import threading
from collections.abc import Callable, Coroutine, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any, TypeVar

from sagekin.errors import BrokerError, InputError

try:
    import nats
    from nats.aio.client import Client
    from nats.aio.msg import Msg
    from nats.js import JetStreamContext, api
    from nats.js.errors import APIError
except ModuleNotFoundError:
    raise InputError(
        "A fleet needs an extra. In sagekin's folder: pip install '.[fleet]'"
    ) from None

SECONDS = 5
AT_ONCE = 32
RETRY_SECONDS = 0.05
ACK_SECONDS = 10
"""A job whose worker has been silent for this long goes to another."""
NEWS_SECONDS = 30 * 86_400
_STREAMS: dict[str, tuple[str, dict[str, Any]]] = {
    "ledger": ("", {"deny_delete": True, "deny_purge": True}),
    "jobs": (".>", {"retention": api.RetentionPolicy.WORK_QUEUE, "max_age": NEWS_SECONDS}),
    "claims": (".>", {"max_age": NEWS_SECONDS}),
    "news": (".>", {"max_age": NEWS_SECONDS}),
    "roll": (".>", {"max_msgs_per_subject": 1}),
}
_NO_MESSAGE, _NO_STREAM, _WRONG_SEQUENCE, _IN_FLIGHT = 10037, 10059, 10071, 10164
_UNLIMITED = -1
_T = TypeVar("_T")


@dataclass(frozen=True)
class Stored:
    seq: int
    time: float
    subject: str
    data: bytes


@dataclass(frozen=True)
class Delivery:
    seq: int
    subject: str
    data: bytes
    attempt: int
    receipt: str


def without_credentials(urls: str) -> str:
    return re.sub(r"(?<=://)[^,]*@", "", urls)


class Link:
    """A subject is the society's id, the name of a stream, and then whatever tells it apart."""

    def __init__(self, urls: str) -> None:
        self.name = without_credentials(urls)
        self._urls = urls.split(",")
        self._loop = asyncio.new_event_loop()
        self._connecting = asyncio.Lock()
        self._client: Client | None = None
        self._cause = ""
        self._listeners: dict[str, Callable[[str, bytes], object]] = {}
        self._subscriptions: dict[str, Any] = {}
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._closed = False
        self._thread.start()

    def close(self) -> None:
        async def end() -> None:
            for task in asyncio.all_tasks() - {asyncio.current_task()}:
                task.cancel()
            await self._disconnect()

        if not self._closed:
            self._closed = True
            asyncio.run_coroutine_threadsafe(end(), self._loop).result()
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    # Streams

    def found(self, society: str, replicas: int) -> None:
        async def add(client: Client) -> None:
            for name, (rest, limits) in _STREAMS.items():
                stream, subjects = f"{society}-{name}", [f"{society}.{name}{rest}"]
                await _streams(client).add_stream(
                    name=stream, subjects=subjects, num_replicas=replicas, **limits
                )

        self._run(add)

    def store(self, letters: Sequence[tuple[str, bytes, str]]) -> None:
        """Each is a subject, its data, and an id by which the broker drops a second try."""

        async def publish(client: Client) -> None:
            for start in range(0, len(letters), AT_ONCE):
                await asyncio.gather(
                    *(
                        _streams(client).publish(subject, data, headers={"Nats-Msg-Id": once})
                        for subject, data, once in letters[start : start + AT_ONCE]
                    )
                )

        self._run(publish)

    def store_after(self, seq: int, subject: str, data: bytes) -> bool:
        """Only if that is the last on its subject, or 0 and there is none."""

        async def publish(client: Client) -> bool:
            headers = {"Nats-Expected-Last-Subject-Sequence": str(seq)}
            deadline = self._loop.time() + SECONDS
            while True:
                try:
                    await _streams(client).publish(subject, data, headers=headers)
                    return True
                except APIError as error:
                    if error.err_code == _WRONG_SEQUENCE:
                        return False
                    # Replicas are still settling another write there, which may yet fail.
                    if error.err_code != _IN_FLIGHT or self._loop.time() > deadline:
                        raise
                await asyncio.sleep(RETRY_SECONDS)

        return self._run(publish)

    def last(self, subject: str) -> Stored | None:
        return self._run(lambda client: self._get(client, subject, {"last_by_subj": subject}))

    def read(self, subject: str, after: int, count: int) -> list[Stored]:
        """Of one subject. For a wildcard, the broker would look through every one each time."""

        async def gather(client: Client) -> list[Stored]:
            found, seq = list[Stored](), after
            while len(found) < count and (
                stored := await self._get(
                    client, subject, {"seq": seq + 1, "next_by_subj": subject}
                )
            ):
                found.append(stored)
                seq = stored.seq
            return found

        return self._run(gather)

    async def _get(self, client: Client, subject: str, which: dict[str, object]) -> Stored | None:
        """nats-py can ask for the next on a subject only of a replica, which may lag."""
        asked = f"$JS.API.STREAM.MSG.GET.{_stream(subject)}"
        answer = json.loads((await client.request(asked, json.dumps(which).encode(), SECONDS)).data)
        if failure := answer.get("error"):
            if failure.get("err_code") == _NO_MESSAGE:
                return None
            lost = "It does not hold this society. Restore its store."
            cause = lost if failure.get("err_code") == _NO_STREAM else failure.get("description")
            raise BrokerError(f"The broker at {self.name} refused: {cause}")
        found = answer["message"]
        time = datetime.fromisoformat(found["time"]).timestamp()
        return Stored(found["seq"], time, found["subject"], base64.b64decode(found.get("data", "")))

    # The queue

    def take(self, lane: str, seconds: float) -> Delivery | None:
        """All who take from one subject share its messages."""

        async def fetch(client: Client) -> Delivery | None:
            if not (pull := self._subscriptions.get(lane)):
                pull = self._subscriptions[lane] = await _consumer(client, lane)
            with suppress(TimeoutError):
                [got] = await pull.fetch(1, seconds)
                seq, attempt = got.metadata.sequence.stream, got.metadata.num_delivered
                return Delivery(seq, got.subject, got.data, attempt, got.reply)
            return None

        return self._run(fetch)

    def withdraw(self, stored: Stored) -> None:
        """The broker overwrites it on its disk. A worker may have finished it meanwhile."""

        async def delete(client: Client) -> None:
            try:
                await _streams(client).delete_msg(_stream(stored.subject), stored.seq)
            except APIError:
                if await self._get(client, stored.subject, {"seq": stored.seq}):
                    raise

        self._run(delete)

    def finish(self, delivery: Delivery) -> None:
        self.send(delivery.receipt, b"+ACK")

    def pass_on(self, delivery: Delivery, seconds: float) -> None:
        self.send(delivery.receipt, b'-NAK {"delay": %d}' % (seconds * 1e9))

    @contextmanager
    def holding(self, delivery: Delivery) -> Iterator[None]:
        """Tell the broker all the while that its worker lives."""

        async def remind() -> None:
            while True:
                await asyncio.sleep(ACK_SECONDS / 4)
                with suppress(nats.errors.Error, OSError):
                    await (await self._connected()).publish(delivery.receipt, b"+WPI")

        reminding = asyncio.run_coroutine_threadsafe(remind(), self._loop)
        try:
            yield
        finally:
            with suppress(RuntimeError):  # The link was closed meanwhile.
                reminding.cancel()

    # Messages that nothing stores

    def send(self, subject: str, data: bytes) -> None:
        self._run(lambda client: client.publish(subject, data))

    def listen(self, subjects: str, hear: Callable[[str, bytes], object]) -> None:
        """`hear` gets the subject and the data, and must return at once."""
        self._listeners[subjects] = hear
        self._run(self._subscribe)

    def stop_listening(self, subjects: str) -> None:
        self._listeners.pop(subjects, None)
        if subscription := self._subscriptions.pop(subjects, None):
            with suppress(BrokerError):
                self._run(lambda _: subscription.unsubscribe())

    async def _subscribe(self, client: Client) -> None:
        for subjects in self._listeners.keys() - self._subscriptions.keys():

            async def heard(message: Msg, subjects: str = subjects) -> None:
                if hear := self._listeners.get(subjects):
                    hear(message.subject, message.data)

            self._subscriptions[subjects] = await client.subscribe(subjects, cb=heard)

    # The connection

    def _run(self, work: Callable[[Client], Coroutine[Any, Any, _T]]) -> _T:
        async def attempt() -> _T:
            try:
                return await work(await self._connected())
            except APIError as error:
                cause = error.description or "JetStream is off. Start it with --jetstream"
                raise BrokerError(f"The broker at {self.name} refused: {cause}.") from None
            except (nats.errors.Error, OSError, ValueError) as error:
                unknown = isinstance(error, nats.errors.NoServersError)
                cause = without_credentials(self._cause if unknown else str(error)) or "timed out"
                await self._disconnect()
                raise BrokerError(
                    f"The broker at {self.name} is not answering ({cause})."
                ) from None
            except asyncio.CancelledError:
                raise BrokerError("The link to the broker was closed.") from None

        if self._closed:
            raise BrokerError("The link to the broker was closed.")
        return asyncio.run_coroutine_threadsafe(attempt(), self._loop).result()

    async def _connected(self) -> Client:
        async def note(error: Exception) -> None:
            self._cause = str(error)

        async with self._connecting:
            if not (self._client and self._client.is_connected):
                await self._disconnect()
                self._client = await nats.connect(
                    self._urls,
                    error_cb=note,
                    allow_reconnect=False,
                    max_reconnect_attempts=1,
                    reconnect_time_wait=0,
                    ping_interval=SECONDS,
                )
                await self._subscribe(self._client)
            return self._client

    async def _disconnect(self) -> None:
        client, self._client, self._subscriptions = self._client, None, {}
        if client:
            with suppress(Exception, asyncio.CancelledError):
                await asyncio.wait_for(client.close(), 1)


def _streams(client: Client) -> JetStreamContext:
    return client.jetstream(timeout=SECONDS)


async def _consumer(client: Client, lane: str) -> JetStreamContext.PullSubscription:
    """Jobs that are held back count as unacknowledged, so a limit on those would stall the lane."""
    streams, stream = _streams(client), _stream(lane)
    config = api.ConsumerConfig(ack_wait=ACK_SECONDS, max_waiting=4096, max_ack_pending=_UNLIMITED)
    pull = await streams.pull_subscribe(lane, lane.rpartition(".")[2], stream, config)
    if (found := (await pull.consumer_info()).config).max_ack_pending != _UNLIMITED:
        await streams.add_consumer(stream, found, max_ack_pending=_UNLIMITED)
    return pull


def _stream(subject: str) -> str:
    return "-".join(subject.split(".")[:2])
