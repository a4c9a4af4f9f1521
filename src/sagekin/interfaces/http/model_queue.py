"""One caller has the model at a time, and gives it up by hanging up."""

import asyncio
import threading
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import aclosing
from typing import Annotated, Any, TypeVar

import msgspec
from fastapi import Depends, Request
from fastapi.responses import StreamingResponse

from sagekin.errors import SagekinError
from sagekin.interfaces.http import failures
from sagekin.interfaces.http.failures import RefusedError
from sagekin.turn.speech import OnText

MAX_WAITING = 16
EVENT_STREAM: dict[int | str, dict[str, Any]] = {200: {"content": {"text/event-stream": {}}}}
_T = TypeVar("_T")
Work = Callable[[OnText, Callable[[], bool]], _T]
"""It is given where to send its text, and a way to ask whether the caller has gone."""


class StoppedError(SagekinError):
    """Its caller no longer wanted it."""


class ModelQueue:
    def __init__(self) -> None:
        self._worker = ThreadPoolExecutor(1, "talk")
        self._jobs: set[Future[Any]] = set()

    async def close(self) -> None:
        await asyncio.to_thread(self._worker.shutdown, cancel_futures=True)

    def check_room(self) -> None:
        if len(self._jobs) >= MAX_WAITING:
            raise RefusedError(429, f"{MAX_WAITING} requests are waiting for the model already.")

    def submit(self, work: Callable[[], _T]) -> Future[_T]:
        def run() -> _T:
            try:
                return work()
            except KeyboardInterrupt:  # How a reply is ended. In the server's loop it is fatal.
                raise StoppedError("It was stopped before the model had begun.") from None

        self.check_room()
        self._jobs.add(job := self._worker.submit(run))
        job.add_done_callback(self._jobs.discard)
        return job

    async def give(self, request: Request, work: Work[_T]) -> AsyncGenerator[str | _T]:
        """The pieces of the text as they come, and then what the work returns."""
        pieces, gone = asyncio.Queue[str | None](), threading.Event()
        loop = asyncio.get_running_loop()

        def put(piece: str | None) -> None:
            loop.call_soon_threadsafe(pieces.put_nowait, piece)

        job = self.submit(lambda: work(put, gone.is_set))
        job.add_done_callback(lambda _: put(None))

        def leave(_: object = None) -> None:
            gone.set()
            job.cancel()

        hang_up = asyncio.ensure_future(_hang_up(request))
        hang_up.add_done_callback(leave)
        try:
            while (piece := await pieces.get()) is not None:
                if piece:
                    yield piece
            if job.cancelled():
                raise RefusedError(400, "The request was given up before its turn.")
            yield job.result()
        finally:
            hang_up.cancel()
            leave()


async def _hang_up(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass


class Talk:
    """One request's use of the queue."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self._queue: ModelQueue = request.app.state.queue

    def check_room(self) -> None:
        self._queue.check_room()

    async def whole(self, work: Work[_T]) -> _T:
        given = self._queue.give(self._request, work)
        return next(item for item in [each async for each in given] if not isinstance(item, str))

    async def streamed(
        self,
        work: Work[_T],
        events: Callable[[str | _T], Iterable[object]],
        failed: Callable[[Exception], Iterable[object]] | None = None,
    ) -> StreamingResponse:
        """The response begins with the first piece, so that an early failure has its status."""
        given = self._queue.give(self._request, work)
        first = await anext(given)

        async def body() -> AsyncIterator[bytes]:
            async with aclosing(given):
                try:
                    yield _framed(events(first))
                    async for item in given:
                        yield _framed(events(item))
                except Exception as error:
                    path = self._request.scope["path"]
                    yield _framed(failed(error) if failed else [failures.shaped(path, error)[1]])

        headers = {"X-Accel-Buffering": "no"}
        return StreamingResponse(body(), media_type="text/event-stream", headers=headers)


def _framed(events: Iterable[object]) -> bytes:
    """An event with a `type` is also named by it, as the Responses API has them."""
    frames = []
    for event in events:
        name = f"event: {event['type']}\n" if isinstance(event, dict) and "type" in event else ""
        frames.append(b"%sdata: %s\n\n" % (name.encode(), msgspec.json.encode(event)))
    return b"".join(frames)


async def _talk(request: Request) -> Talk:
    return Talk(request)


Talking = Annotated[Talk, Depends(_talk)]
