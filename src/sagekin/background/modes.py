"""The mode that the agent is in, which follows from its energy, the machine and its work."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import ClassVar, Literal

from sagekin.models.energy import FULL
from sagekin.models.energy import energy as energy_left
from sagekin.record import disk
from sagekin.record.home import Home
from sagekin.record.layout import SERVING

Mode = Literal["wake", "focus", "rest", "dream", "crisis"]

CRISIS_BELOW, REST_BELOW, FOCUS_ABOVE, DREAM_ABOVE = 10, 30, 50, 80
RECOVERY = 10
"""Points past its threshold before a low mode ends."""
DREAM_DOWN_TO = 50
"""Dreaming leaves this much for whatever comes next."""
FOCUS_SALIENCE = 0.85
IDLE = timedelta(minutes=10)
SHORTEST_STAY = timedelta(minutes=1)
BUSY_LOAD = 0.8
LOW_BATTERY, FLAT_BATTERY = 30, 7
LEAST_DISK = 200_000_000


@dataclass(frozen=True)
class Shift:
    KIND: ClassVar[str] = "mode"
    mode: Mode
    reason: str


@dataclass(frozen=True)
class Vitals:
    """`load` is the share of the processor that other work takes. `battery` is None on mains."""

    load: float = 0.0
    battery: float | None = None
    disk_free: float = float("inf")


@dataclass(frozen=True)
class Demand:
    """`salience` is that of the first waiting work, if any waits."""

    salience: float | None = None
    can_dream: bool = False
    """The owner has been away for a while, and there is something to dream about."""


def called_for(now_in: Mode, energy: float, vitals: Vitals, demand: Demand) -> Shift:
    """The first reason that holds decides."""
    battery = FULL if vitals.battery is None else vitals.battery
    crisis_below = CRISIS_BELOW + (RECOVERY if now_in == "crisis" else 0)
    rest_below = REST_BELOW + (RECOVERY if now_in in {"crisis", "rest"} else 0)
    dream_above = DREAM_DOWN_TO if now_in == "dream" else DREAM_ABOVE
    salient = (demand.salience or 0) >= FOCUS_SALIENCE and energy > FOCUS_ABOVE
    unwanted = demand.salience is None and vitals.battery is None
    reasons: tuple[tuple[bool, Mode, str], ...] = (
        (vitals.disk_free < LEAST_DISK, "crisis", "the disk is almost full"),
        (battery < FLAT_BATTERY, "crisis", "the battery is almost flat"),
        (energy < crisis_below, "crisis", "its energy is spent"),
        (energy < rest_below, "rest", "its energy is low"),
        (battery < LOW_BATTERY, "rest", "the battery is low"),
        (vitals.load > BUSY_LOAD, "rest", "the machine is busy"),
        (salient, "focus", "something salient is waiting"),
        (unwanted and demand.can_dream and energy > dream_above, "dream", "it is idle"),
    )
    return next((Shift(mode, why) for holds, mode, why in reasons if holds), Shift("wake", ""))


def may_leave(mode: Mode, since: datetime, now: datetime, wanted: Mode) -> bool:
    """The low modes have a shortest stay, so that a load on the edge does not flap them."""
    return mode not in {"rest", "crisis"} or wanted == "crisis" or abs(now - since) >= SHORTEST_STAY


def is_serving(home: Home) -> bool:
    return disk.is_held(home.path / SERVING, exclusively=True)


def current(home: Home) -> Shift:
    """The mode that `serve` is in or, without it, the one that the energy calls for."""
    shift = home.record.latest(Shift) if is_serving(home) else None
    return shift or called_for("wake", energy_left(home.record), Vitals(), Demand())
