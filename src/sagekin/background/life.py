"""The beat that keeps the agent alive: take in, notice, fire what is due, and choose the mode."""

import threading
from collections.abc import Callable, Collection, Hashable
from contextlib import ExitStack
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Self

from sagekin.actions.tools.broker import PUBLISH
from sagekin.background import errands, forwarder, modes, noticer, schedules
from sagekin.background.attention.attention import Attention
from sagekin.background.attention.observations import Observation
from sagekin.background.host import Host
from sagekin.background.intake import Intake
from sagekin.background.modes import IDLE, Demand, Mode, Shift, Vitals
from sagekin.background.noticer import Noticer
from sagekin.background.schedules import Scheduled
from sagekin.background.sensors.folders import FolderSensor
from sagekin.background.sensors.machine import MachineSensor
from sagekin.background.sensors.mqtt import MqttSensor
from sagekin.background.sensors.protocol import CALENDAR, FOLDER, MAILBOX, Sense, Sensor
from sagekin.background.supervisor import Supervisor
from sagekin.background.triggers import Triggers
from sagekin.background.troubles import Troubles
from sagekin.background.worker import Worker
from sagekin.errors import SagekinError
from sagekin.learning.trust import Trust
from sagekin.memory.salience import DIMENSIONS
from sagekin.models.carriers.engine import Engine
from sagekin.models.energy import energy
from sagekin.models.meter import Presence
from sagekin.plugins import plugins
from sagekin.record import Draft, disk, queries
from sagekin.record.layout import SERVING
from sagekin.turn.messages import Errand
from sagekin.turn.switches import Switches

BEAT_SECONDS, FASTEST_BEAT = 0.5, 0.02
RETRY_SECONDS = 10
JOIN_SECONDS = 3
JUMP = timedelta(minutes=5)
"""More than this between two beats is a sleep, or a clock that was set."""
_SETTINGS = {"profile", "sensor", "broker", "order", "job", "fired", "withdrawn", "erasure"}
_LESSONS = {"feedback", "comparison", "withdrawn"}


class Life:
    """Enter it, and then either `start` its threads or call `tick` and `work` yourself."""

    def __init__(
        self,
        agent: Host,
        *,
        without: Collection[str] = (),
        dream_after: timedelta = IDLE,
        vitals: Callable[[], Vitals] | None = None,
    ) -> None:
        """`without` takes parts and dimensions of salience. `vitals` stand in for the machine's."""
        on = Switches.without([each for each in without if each not in DIMENSIONS])
        self._agent = agent
        self._record = record = agent.record
        self._dream_after = dream_after
        self._machine = MachineSensor(agent.home, Engine.pids)
        self._vitals = vitals or (lambda: self._machine.vitals)
        self._troubles = troubles = Troubles(record)
        self._intake = Intake(lambda: record.clock())
        self._triggers = Triggers(agent, troubles)
        attention = partial(
            Attention,
            partial(noticer.embedded, agent.index),
            partial(noticer.contradicts, record) if on.facts else lambda text: False,
            [each for each in without if each in DIMENSIONS],
            ranks=on.salience,
        )
        self._noticer = Noticer(record, self._triggers, Trust(record, heeded=on.trust), attention)
        self._choose_mode = self._metabolise if on.metabolism else lambda: None
        self._supervisor = Supervisor(self.offer, troubles)
        self._worker = Worker(agent, lambda: self.mode, on, troubles)
        self._stop, self._held = self._worker.stop, ExitStack()
        self._threads: list[threading.Thread] = []
        self._accounts: dict[Sense, Sensor] = {}
        self._jobs: list[Scheduled] = []
        self._shift, self._read = Shift("wake", ""), 0
        self._ticked = self._shifted = self._owner_seen = record.clock()

    def __enter__(self) -> Self:
        if self._agent.is_serving:
            raise SagekinError(f"`serve` is running already for {self._agent.home}.")
        with ExitStack() as held, disk.explained():
            held.enter_context(disk.locked(self._agent.home / SERVING))
            self._read = self._record.size
            self._noticer.restore()
            self._triggers.restore()
            self._configure()
            if (self._record.latest(Shift) or self._shift) != self._shift:
                self._record.add(Draft(self._shift, "agent", "agent"))
            self._held = held.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        with self._held:
            self._stop.set()
            self._supervisor.close()
            for thread in self._threads:
                thread.join(JOIN_SECONDS)
            with self._troubles.contained("Attention"):
                self._notice()
                self._noticer.close_hour()

    @property
    def mode(self) -> Mode:
        return self._shift.mode

    def offer(self, seen: Observation) -> bool:
        """Hand it an observation, from any thread. False if that was one too many."""
        return self._intake.offer(seen)

    def start(self) -> None:
        """Run the sensors, the beat and the model's work, until the `with` block ends."""
        loops = (self._beat, self._labour, self._forward)
        self._threads = [threading.Thread(target=loop, daemon=True) for loop in loops]
        self._configure()
        for thread in self._threads:
            thread.start()

    def tick(self) -> None:
        """One beat. It never waits for the language model."""
        steps = {
            "Reading the record": self._follow,
            "Attention": self._notice,
            "A schedule": self._fire,
            "A file order": self._triggers.give_files,
            "Choosing the mode": self._choose_mode,
            "Passing news on": self._worker.hand_over,
        }
        for name, step in steps.items():
            with self._troubles.contained(name):
                step()

    def work(self) -> bool:
        """One errand, or one stretch of a dream. False if there was none to do."""
        with self._troubles.contained("Background work"):
            return self._worker.work()
        return False

    # The threads

    def _beat(self) -> None:
        while not self._stop.wait(FASTEST_BEAT):
            self.tick()
            self._intake.arrived.wait(BEAT_SECONDS)

    def _labour(self) -> None:
        while not self._stop.is_set():
            if not self.work():
                self._stop.wait(BEAT_SECONDS)

    def _forward(self) -> None:
        pause = 0.0
        while not self._stop.wait(pause):
            pause = RETRY_SECONDS
            with self._troubles.contained("Forwarding the inbox"):
                forwarder.forward(self._record, self._agent.profile.name, self._agent.secrets_for)
                pause = 2 * BEAT_SECONDS

    # The beat

    def _follow(self) -> None:
        """Other processes change the settings by writing to the record."""
        now, last = self._record.clock(), self._ticked
        self._ticked, jumped = now, abs(now - last) > JUMP
        with self._record.reading() as db:
            kinds = queries.kinds_after(db, self._read)
        self._read = max(kinds.values(), default=self._read)
        if jumped:
            self._noticer.attention.lose_track()
        if "erasure" in kinds:
            self._noticer.restore()
        elif _LESSONS & kinds.keys():
            self._noticer.reconsider()
        if jumped or _SETTINGS & kinds.keys():
            self._configure()
        if "message" in kinds or now < self._owner_seen or Presence(self._agent.home).is_here():
            self._owner_seen = now

    def _configure(self) -> None:
        agent = self._agent
        agent.follow_zone()
        self._triggers.orders, self._jobs = agent.orders(), schedules.upcoming(self._record)
        wanted: dict[Hashable, Callable[[], Sensor]] = {"machine": lambda: self._machine}
        senses = (Sense(each.kind, each.target) for each in agent.sensors().values())
        wanted |= {sense: partial(self._sensor, sense) for sense in senses}
        if (broker := agent.broker) and broker.topics:
            secrets = partial(agent.secrets_for, PUBLISH)
            wanted[broker] = partial(MqttSensor, broker, secrets, self._troubles.tell)
        if self._threads and not self._stop.is_set():
            self._supervisor.keep(wanted)

    def _sensor(self, sense: Sense) -> Sensor:
        if sense.kind == FOLDER:
            folder = Path(sense.target)
            return FolderSensor(folder, partial(self._triggers.on_files, folder))
        if sense.kind in {MAILBOX, CALENDAR} and sense.kind not in plugins("sensors"):
            # The same one is run again after a failure, since it knows how long to wait.
            return self._accounts.setdefault(sense, self._agent.sensor_for(sense))
        if sense.kind not in plugins("sensors"):
            raise SagekinError("The package that added it is no longer installed.")
        sensor: Sensor = plugins("sensors")[sense.kind].load()(sense.target)
        return sensor

    def _notice(self) -> None:
        for seen in self._intake.drain():
            self._noticer.notice(seen, self.mode)
        self._noticer.close_hour(self._record.clock())
        self._noticer.notice_silences(self._supervisor.down())
        for sensor in self._intake.take_dropped():
            advice = "It sends faster than is read, or under too many names. The excess is dropped."
            self._troubles.tell(f"The sensor {sensor} is flooding", advice)

    def _fire(self) -> None:
        now = self._record.clock()
        for job in self._jobs:
            if job.next <= now:
                schedules.fire(self._record, job)

    def _metabolise(self) -> None:
        now, first = self._record.clock(), errands.waiting(self._record, 1)
        is_idle = now - self._owner_seen >= self._dream_after and now != self._owner_seen
        salience = first[0].read(Errand).salience if first else None
        demand = Demand(salience, can_dream=is_idle and not first and self._worker.has_dreams())
        wanted = modes.called_for(self.mode, energy(self._record), self._vitals(), demand)
        if wanted != self._shift and modes.may_leave(self.mode, self._shifted, now, wanted.mode):
            if wanted.mode != self.mode:
                self._shifted = now
            self._shift = wanted
            self._record.add(Draft(wanted, "agent", "agent"))
