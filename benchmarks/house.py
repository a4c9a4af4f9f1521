"""A simulated week in a house with a server, minute by minute, with incidents planted in it.

The texts are model-written. Seeds below 100 draw on one half of them and were used for tuning.
Seeds from 100 draw on the other half.
"""

import json
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

DAYS = 7
MINUTES = DAYS * 1440
ROOMS = ("mqtt:lounge/a", "mqtt:lounge/b", "mqtt:lounge/c")
TEXTS = json.loads((Path(__file__).parent / "data/house-texts.json").read_text())
FACTS = TEXTS["facts"]


@dataclass(frozen=True)
class Incident:
    """It counts as attended if its source wakes the agent within these minutes."""

    kind: str
    source: str
    start: int
    end: int


class House:
    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        self.texts = TEXTS["tuning" if seed < 100 else "held-out"]
        self.hour = np.arange(MINUTES) / 60 % 24
        self.series = self._readings()
        self.events: defaultdict[int, list[tuple[str, str]]] = defaultdict(list)
        self.incidents: list[Incident] = []
        self._routine()
        self._plant()

    def at(self, minute: int) -> list[tuple[str, float | str]]:
        values = ((source, float(each[minute])) for source, each in self.series.items())
        return [pair for pair in values if not np.isnan(pair[1])] + self.events.get(minute, [])

    def _wander(self, size: float, minutes: float) -> np.ndarray:
        keep, level, walk = 1 - 1 / minutes, 0.0, []
        for step in self.rng.normal(0, size * (1 - keep**2) ** 0.5, MINUTES):
            walk.append(level := keep * level + step)
        return np.array(walk)

    def _bursts(self, a_day: int, hours: tuple, size: tuple, minutes: tuple) -> np.ndarray:
        total = np.zeros(MINUTES)
        for day in range(DAYS):
            for _ in range(self.rng.poisson(a_day)):
                start = self._minute(day, *hours)
                total[start : start + self.rng.integers(*minutes)] += self.rng.uniform(*size)
        return total

    def _minute(self, day: int, first: float, last: float) -> int:
        return day * 1440 + int(60 * self.rng.uniform(first, last))

    def _readings(self) -> dict[str, np.ndarray]:
        rng, hour = self.rng, self.hour
        day = np.sin((hour - 9) / 24 * 2 * np.pi)
        lounge = 20 + 1.5 * day + self._wander(0.5, 300)
        defrost = 5 * np.exp(-(((hour - 4) * 6) ** 2))
        evening = np.exp(-(((hour - 20) / 3) ** 2))
        backup = 70 * ((hour > 2) & (hour < 2.6))
        series = {
            room: lounge + rng.normal(0, 0.5) + rng.normal(0, 0.08, MINUTES) for room in ROOMS
        }
        series |= {
            "mqtt:garden/temp": 9 + 5 * day + self._wander(2.5, 1000) + self._wander(0.2, 3),
            "mqtt:freezer/temp": -20
            + np.arange(MINUTES) % 47 / 23
            + defrost
            + self._wander(0.1, 2),
            "mqtt:cellar/humidity": 58 + self._wander(2, 800) + rng.normal(0, 0.4, MINUTES),
            "mqtt:meter/power": 140 * rng.lognormal(0, 0.2, MINUTES)
            + self._bursts(14, (6.5, 22.5), (400, 2400), (2, 45)),
            "mqtt:meter/water": self._bursts(22, (6, 23), (2, 11), (1, 10)),
            "mqtt:bedroom/co2": 480 + 450 * evening + self._wander(45, 90),
            "hook:server/cpu": (5 * rng.lognormal(0, 0.5, MINUTES) + backup).clip(0, 100)
            + self._bursts(5, (8, 23), (10, 25), (3, 30)),
            "hook:server/disk": 61 + np.arange(MINUTES) / 9000 + self._wander(0.05, 60),
        }
        return {source: values.round(2) for source, values in series.items()}

    def _say(self, minute: int, source: str, text: str) -> None:
        self.events[minute].append((source, text.format(*self.rng.integers(2, 900, 3))))

    def _routine(self) -> None:
        rng = self.rng
        for minute in range(MINUTES):
            if minute % 10 == 0:
                self._say(minute, "mqtt:ups/status", "online")
            if rng.random() < 0.3:
                self._say(minute, "hook:log", rng.choice(self.texts["log"]))
        for day in range(DAYS):
            for _ in range(rng.poisson(10)):
                self._say(opened := self._minute(day, 7, 22), "mqtt:door", "open")
                self._say(opened + 1, "mqtt:door", "closed")
            for text in rng.choice(self.texts["mail"], 8):
                self._say(self._minute(day, 6, 23), "hook:mail", text)

    def _plant(self) -> None:
        """Three of each kind, on different days from the third on."""
        for plant in (
            *(self._thaw, self._burst_pipe, self._night_flow, self._night_power, self._drift),
            *(self._silence, self._night_door, self._new_state, self._alarm, self._contradiction),
        ):
            for nth, day in enumerate(self.rng.choice(range(2, DAYS), 3, replace=False)):
                source, start, minutes = plant(day, nth)
                kind = plant.__name__.strip("_").replace("_", " ")
                self.incidents.append(Incident(kind, source, start, start + minutes))

    def _shift(self, source: str, start: int, size: float, rise: int, hold: int) -> tuple:
        """It builds up, stays, and dies away. Attending after an hour is too late."""
        shape = np.interp(
            np.arange(MINUTES) - start + 1, [0, rise, hold, hold + rise], [0, 1, 1, 0]
        )
        self.series[source] = (self.series[source] + size * shape).round(2)
        return source, start, min(60, hold)

    def _thaw(self, day: int, nth: int) -> tuple:
        size, start = self.rng.uniform(7, 15), self._minute(day, 7, 20)
        return self._shift("mqtt:freezer/temp", start, size, self.rng.integers(30, 90), 120)

    def _burst_pipe(self, day: int, nth: int) -> tuple:
        size, start = self.rng.uniform(8, 25), self._minute(day, 0, 20)
        return self._shift("mqtt:cellar/humidity", start, size, self.rng.integers(2, 30), 90)

    def _night_flow(self, day: int, nth: int) -> tuple:
        start = self._minute(day, 1, 4)
        return self._shift("mqtt:meter/water", start, self.rng.uniform(3, 10), 1, 40)

    def _night_power(self, day: int, nth: int) -> tuple:
        start = self._minute(day, 1, 4)
        return self._shift("mqtt:meter/power", start, self.rng.uniform(900, 2200), 1, 60)

    def _drift(self, day: int, nth: int) -> tuple:
        size = self.rng.choice([-1, 1]) * self.rng.uniform(1, 2.5)
        return self._shift(ROOMS[nth], self._minute(day, 0, 20), size, 45, 120)

    def _silence(self, day: int, nth: int) -> tuple:
        source = ("mqtt:garden/temp", "mqtt:bedroom/co2", "hook:server/disk")[nth]
        start = self._minute(day, 0, 20)
        self.series[source][start : start + 120] = np.nan
        return source, start, 60

    def _told(self, source: str, minute: int, text: str) -> tuple:
        self._say(minute, source, text)
        return source, minute, 0

    def _night_door(self, day: int, nth: int) -> tuple:
        return self._told("mqtt:door", self._minute(day, 1, 4), "open")

    def _new_state(self, day: int, nth: int) -> tuple:
        state = ("on_battery", "overload", "bypass")[nth]
        return self._told("mqtt:ups/status", self._minute(day, 0, 24), state)

    def _alarm(self, day: int, nth: int) -> tuple:
        text = self.rng.choice(self.texts["alarms"][nth::3])
        return self._told(
            self.rng.choice(["hook:log", "hook:mail"]), self._minute(day, 0, 24), text
        )

    def _contradiction(self, day: int, nth: int) -> tuple:
        text = self.texts["contradictions"][nth]
        return self._told("hook:mail", self._minute(day, 6, 23), text)
