"""Long work that goes on whether or not anyone is connected: replies, imports and a download.

Each page can see how far it has come, and stop it.
"""

import asyncio
import logging
import secrets
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated, Any, Literal, TypeVar

from fastapi import Depends, Request

from sagekin.agent import Agent
from sagekin.errors import InputError, SagekinError
from sagekin.interfaces.http import failures
from sagekin.interfaces.http.model_queue import ModelQueue, StoppedError

Kind = Literal["reply", "model", "import"]
State = Literal["waiting", "working", "done", "failed", "stopped"]
LINGER_SECONDS = 3
"""One that has ended is still shown this long, while a page fetches what came of it."""
MOST_KEPT = 200
_T = TypeVar("_T")


@dataclass(eq=False)
class Activity:
    """A reply is `about` the seq of its message. `done` is of `total`, where that is known."""

    kind: Kind
    about: str
    conversation: int | None = None
    state: State = "waiting"
    doing: str = ""
    text: str = ""
    done: int = 0
    total: int = 0
    error: str = ""
    is_shown: bool = True
    """False once its text must not be."""
    moved: float = field(default_factory=time.monotonic)
    """When anything last changed in it."""
    stopping: threading.Event = field(default_factory=threading.Event)
    job: Future[Any] | None = None

    @property
    def is_over(self) -> bool:
        return self.state not in {"waiting", "working"}

    def change(self, **fields: Any) -> None:
        vars(self).update(fields, moved=time.monotonic())

    def stop(self) -> None:
        self.stopping.set()
        if self.job:
            self.job.cancel()


class Activities:
    def __init__(self, queue: ModelQueue) -> None:
        self.run_id = secrets.token_hex(4)
        """It tells one run of the server from the next."""
        self.ended = 0
        self._queue = queue
        self._erasure: int | None = None
        self._importer = ThreadPoolExecutor(1, "import")
        self._known: dict[tuple[Kind, str], Activity] = {}
        self._lock = threading.RLock()

    def begin(self, activity: Activity, work: Callable[[], _T]) -> Future[_T]:
        """All but an import wait their turn for the model."""
        key = activity.kind, activity.about
        with self._lock:
            if (old := self._known.get(key)) and not old.is_over:
                raise InputError("That is under way already.")
            submit = self._importer.submit if activity.kind == "import" else self._queue.submit
            job: Future[_T] = submit(partial(_followed, activity, work))
            activity.job = job
            self._known.pop(key, None)
            self._known[key] = activity
            for over in [k for k, each in self._known.items() if each.is_over][:-MOST_KEPT]:
                del self._known[over]
        job.add_done_callback(partial(self._end, activity))
        return job

    def begin_reply(self, agent: Agent, seq: int) -> None:
        activity = Activity("reply", str(seq), agent.conversations.holding(seq))

        def work() -> None:
            agent.reply_to(
                seq,
                on_text=lambda piece: activity.change(text=activity.text + piece),
                on_step=lambda doing: activity.change(doing=doing, total=0),
                cancelled=activity.stopping.is_set,
            )
            agent.prepare_in_background()

        self.begin(activity, work)

    def follow_erasure(self, seq: int) -> None:
        """Given the newest one. A reply that is being written may be quoting what it took."""
        if seq != self._erasure and self._erasure is not None:
            for activity in (each for each in self.shown() if each.kind == "reply"):
                if activity.state != "waiting":
                    activity.stop()
                    activity.change(text="", is_shown=False)
        self._erasure = seq

    def find(self, kind: Kind, about: object) -> Activity | None:
        return self._known.get((kind, str(about)))

    def shown(self) -> list[Activity]:
        """Those that are under way, or have only just ended."""
        since = time.monotonic() - LINGER_SECONDS
        with self._lock:
            known = list(self._known.values())
        for old in (each for each in known if each.is_over and each.moved < since):
            old.text = ""  # The record has it, and `forget` reaches only the record.
        return [each for each in known if not each.is_over or each.moved >= since]

    async def close(self) -> None:
        for activity in self.shown():
            activity.stop()
        await asyncio.to_thread(self._importer.shutdown)

    def _end(self, activity: Activity, job: Future[Any]) -> None:
        error = StoppedError() if job.cancelled() else job.exception()
        if isinstance(error, StoppedError) or not error:
            activity.change(state="stopped" if error else "done", job=None)
        elif isinstance(error, Exception):
            said = str(error) if isinstance(error, SagekinError) else failures.described(error)[1]
            activity.change(state="failed", error=said, job=None)
        self.ended += 1


class _Notices(logging.Handler):
    """What a terminal would print while this thread works."""

    def __init__(self, activity: Activity) -> None:
        super().__init__()
        self._activity, self._thread = activity, threading.get_ident()

    def emit(self, record: logging.LogRecord) -> None:
        if record.thread != self._thread:
            return
        done, total = getattr(record, "progress", (0, 0))
        self._activity.change(
            doing=record.getMessage() or self._activity.doing, done=done, total=total
        )
        if total and self._activity.stopping.is_set():
            raise StoppedError("The download was stopped. It resumes where it was.")


def _followed(activity: Activity, work: Callable[[], _T]) -> _T:
    log, notices = logging.getLogger("sagekin"), _Notices(activity)
    activity.change(state="working")
    log.addHandler(notices)
    try:
        return work()
    finally:
        log.removeHandler(notices)


async def _activities(request: Request) -> Activities:
    activities: Activities = request.app.state.activities
    return activities


TheActivities = Annotated[Activities, Depends(_activities)]
