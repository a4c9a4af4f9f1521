"""The model's work while the owner is away: errands by salience, and otherwise dreams."""

import threading
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta

from sagekin.background import errands, inbox
from sagekin.background.host import Runner
from sagekin.background.modes import Mode
from sagekin.background.troubles import Troubles, described
from sagekin.errors import InputError, ModelError
from sagekin.learning.skills.workshop import Workshop
from sagekin.memory.dream import Dream
from sagekin.memory.notes import Note
from sagekin.models.carriers.protocol import Carrier
from sagekin.models.meter import Presence, Yielded
from sagekin.record import Event
from sagekin.turn.messages import ORDER, SENSOR, Errand
from sagekin.turn.switches import Switches

COMMENT_TOKENS, ERRAND_TOKENS, FOCUS_FACTOR = 64, 384, 2
LONGEST_WAIT = timedelta(seconds=90)
"""After this, what a sensor reported goes to the inbox without the model's comment."""
STALE = timedelta(minutes=5)
"""After this, an order is no longer carried out for what a sensor reported."""
TRIES, FIRST_PAUSE = 5, timedelta(seconds=15)
DREAM_SECONDS = 120
AFTER_A_BAD_DREAM = timedelta(minutes=30)
LOOK_AGAIN = timedelta(minutes=1)


class Worker:
    def __init__(
        self, agent: Runner, mode: Callable[[], Mode], on: Switches, troubles: Troubles
    ) -> None:
        self.stop = threading.Event()
        self._agent = agent
        self._record = agent.record
        self._mode = mode
        self._on = on
        self._troubles = troubles
        self._presence = Presence(agent.home)
        self._failures: Counter[int] = Counter()
        self._paused: tuple[datetime, timedelta] | None = None
        self._dreams: tuple[datetime, timedelta, bool] | None = None
        self._tried: set[int] = set()
        self._running: int | None = None

    def work(self) -> bool:
        """Do one errand, or dream for a while. False if there was nothing that it may do now."""
        if self._must_yield() or self._mode() == "crisis" or self._is_paused():
            return False
        self._expire()
        with suppress(Yielded):
            if waiting := errands.waiting(self._record, 1):
                self._run(waiting[0])
            elif self._mode() == "dream" and self.has_dreams():
                self._dream()
            else:
                return False
        return True

    def hand_over(self) -> None:
        """A sensor's news never waits on a model that is resting, busy or broken."""
        for event in errands.from_sensors(self._record):
            late = abs(self._record.clock() - event.when) > LONGEST_WAIT
            if late or self._mode() in {"rest", "crisis"} or self._is_paused():
                note = self._record.event(event.parents[0]).read(Note)
                self._close(event, note.text, note.source)
        self._expire()

    def _expire(self) -> None:
        for event in errands.from_sensors(self._record, ORDER):
            if event.seq != self._running and abs(self._record.clock() - event.when) > STALE:
                note = self._record.event(event.parents[1]).read(Note)
                report = f"At {event.when:%Y-%m-%d %H:%M}, {note.source} reported: {note.text}"
                self._close(event, f"Not done, as it is too late. {report}")

    def has_dreams(self) -> bool:
        """Finding out reads the whole backlog, so the answer stands for a while."""
        now = self._record.clock()
        if not self._dreams or abs(now - self._dreams[0]) >= self._dreams[1]:
            self._dreams = now, LOOK_AGAIN, bool(self._improvable()) or self._has_backlog()
        return self._dreams[2]

    def _must_yield(self) -> bool:
        return self.stop.is_set() or self._presence.is_here()

    def _is_paused(self) -> bool:
        paused = self._paused
        return paused is not None and abs(self._record.clock() - paused[0]) < paused[1]

    # Errands

    def _run(self, event: Event) -> None:
        def must_yield() -> bool:
            return self._must_yield() or not errands.is_waiting(self._record, event.seq)

        tokens = COMMENT_TOKENS if event.actor == SENSOR else ERRAND_TOKENS
        tokens *= FOCUS_FACTOR if self._mode() == "focus" else 1
        self._running = event.seq
        try:
            self._agent.run_errand(event, self._on.off, tokens, must_yield)
        except Yielded:
            raise
        except ModelError as error:
            self._failures[event.seq] += 1
            self._paused = self._record.clock(), FIRST_PAUSE * 2 ** (self._failures[event.seq] - 1)
            self._troubles.tell("The model does not answer", str(error))
            if self._failures[event.seq] < TRIES:
                return
            self._close(event, f"Not done, after {TRIES} tries. {error}")
        except Exception as error:  # Left waiting, it would fail again and hold up the rest.
            self._close(event, f"Not done. {described(error)}")
        finally:
            self._running = None
        self._failures.pop(event.seq, None)

    def _close(self, event: Event, text: str, title: str | None = None) -> None:
        with self._record.writing():
            if errands.is_waiting(self._record, event.seq):
                title = title or event.read(Errand).title or ""
                inbox.post(self._record, title, text, (event.seq,))

    # Dreams

    def _has_backlog(self) -> bool:
        unread, talks = self._consolidation().backlog()
        return bool(unread or talks) and self._on.facts

    def _improvable(self) -> list[tuple[int, str]]:
        """Skills with a failure that the owner observed, and no edit has been sought for."""
        found, skills = [], Workshop(self._record, self._dreaming_carrier)
        for added in skills.entries().values() if self._on.skills else []:
            with suppress(InputError, OSError):  # `skill list` names one that is broken.
                open_ = skills.awaiting(added.name)
                if open_ and open_.awaits == "improve" and open_.seq not in self._tried:
                    found.append((open_.seq, added.name))
        return found

    def _dream(self) -> None:
        started, fine = self._record.clock(), False
        try:
            if improvable := self._improvable():
                interaction, name = improvable[0]
                self._propose(interaction, name)
            else:
                self._consolidation().run(DREAM_SECONDS, None, wait=True, quiet=True)
            fine = True
        except Yielded:
            fine = True
        finally:
            self._dreams = None if fine else (started, AFTER_A_BAD_DREAM, False)

    def _propose(self, interaction: int, name: str) -> None:
        try:
            found = Workshop(self._record, self._dreaming_carrier).improve(name)
        except InputError as error:
            text = f"No edit was sought. {error}"
        else:
            text = f"No edit passed its trial. {len(found.rejected)} were tried."
            if found.offer:
                text = f"{found.diff}\nRun `sagekin skill approve {name}` or `skill reject {name}`."
        self._tried.add(interaction)
        inbox.post(self._record, f"The skill {name} was worked on", text)

    def _consolidation(self) -> Dream:
        return Dream(self._record, self._dreaming_carrier, salient=self._on.salience)

    def _dreaming_carrier(self) -> Carrier:
        return self._agent.metered(lambda: self._must_yield() or self._mode() != "dream")
