"""The ways into the loop: a message, one that was recorded before, and a task that was paused."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from sagekin.errors import InputError
from sagekin.memory.notes import Said
from sagekin.models.meter import Presence
from sagekin.record import Event, disk
from sagekin.turn import conversation
from sagekin.turn.assembly import Assembly
from sagekin.turn.intake import Heard
from sagekin.turn.loop import Loop
from sagekin.turn.messages import Incoming
from sagekin.turn.narration import OnStep, narrated
from sagekin.turn.replies import WAITING, Answer, Reply
from sagekin.turn.speech import OnText
from sagekin.turn.switches import Switches

Cancelled = Callable[[], bool]
RESUMING = "resume.lock"


@dataclass(frozen=True)
class Listener:
    """Whoever waits for a reply. Once `cancelled` holds, it ends as it does on Ctrl-C."""

    on_text: OnText = lambda piece: None
    cancelled: Cancelled = lambda: False
    on_step: OnStep = lambda doing: None


class Turns:
    def __init__(self, assembly: Assembly) -> None:
        self._assembly = assembly
        self._home = assembly.home
        self._observer = assembly.observer

    def ask(self, message: Incoming, without: Collection[str], listener: Listener) -> Answer:
        with Presence(self._home.path).held():
            loop = self._loop(without, listener, incognito=message.via.incognito)
            return loop.answer(message, listener.on_text)

    def post(self, message: Incoming) -> int:
        return self._observer.observe(message).event.seq

    def reply_to(
        self, seq: int, without: Collection[str], max_tokens: int, listener: Listener
    ) -> Answer:
        """A task that was paused goes on. Acts that were made for it are not made again."""
        record = self._home.record
        event = record.event(seq)
        last = conversation.reply_to(record, seq)
        if last and last.read(Reply).ending.finish == WAITING:
            if not (answers := self.resume(listener, only=seq)):
                raise InputError(f"The task of #{seq} has no approved act to go on from.")
            return answers[0]
        if not (event.holds(Said) and event.actor == "owner"):
            raise InputError(f"#{seq} is not a message of yours.")
        with Presence(self._home.path).held():
            heard = self._observer.recorded(event, max_tokens)
            return self._loop(without, listener).run(heard, listener.on_text)

    def resume(self, listener: Listener, only: int | None = None) -> list[Answer]:
        home = self._home.path
        with disk.explained(), disk.locked(home / RESUMING), Presence(home).held():
            return [
                self._loop(without, listener).run(heard, listener.on_text)
                for heard, without in self._paused()
                if only in {None, heard.event.seq}
            ]

    def run_errand(
        self,
        errand: Event,
        without: Collection[str],
        max_tokens: int,
        must_yield: Cancelled | None,
        on_text: OnText,
    ) -> Answer:
        loop = self._assembly.loop(Switches.without(without), self._assembly.carriers(must_yield))
        return loop.run(self._observer.recorded(errand, max_tokens), on_text)

    def _paused(self) -> list[tuple[Heard, tuple[str, ...]]]:
        gateway = self._assembly.gateway
        return list(self._observer.resumable(lambda seq: gateway.governed().gate.act(seq).status))

    def _loop(
        self, without: Collection[str], listener: Listener, *, incognito: bool = False
    ) -> Loop:
        build = self._assembly.incognito if incognito else self._assembly.loop
        carriers = self._assembly.carriers(cancelled=listener.cancelled)
        return narrated(build(Switches.without(without), carriers), listener.on_step)
