"""Seeing a grid as a body, what lies around it, and what it has taken up."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sagekin.lab.learners.rules import Condition
from sagekin.lab.worlds.protocol import Grid

Cell = tuple[int, ...]
Place = tuple[int, int]
AROUND = ((1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (-1, -1), (1, -1))
FEWEST_MOVES = 3
CLEARED, PUT = "is cleared", "gets what was held"
Change = str | tuple[tuple[int, int], ...]
"""One of those two, or the channels that were set. Neither names a colour that did not change."""


class Context(NamedTuple):
    around: tuple[Cell, ...]
    held: Cell | None


class Effect(NamedTuple):
    step: Place
    pose: Cell
    changes: tuple[tuple[int, Change], ...]
    """By their index in AROUND."""
    fate: str
    """`reward`, `harm`, or nothing."""


class State(NamedTuple):
    """`held` is what has vanished beside the body and not come back, since no grid shows it."""

    place: Place
    pose: Cell
    held: tuple[Cell, ...]
    edits: tuple[tuple[Place, Cell], ...] = ()
    """What a plan has changed in the cells."""


@dataclass(frozen=True)
class Body:
    """The one cell that has this value in this channel, and the cell that it leaves behind."""

    channel: int
    value: int
    floor: Cell

    @classmethod
    def among(cls, steps: Sequence[tuple[Grid, Grid]]) -> "Body | None":
        """Whatever is always there exactly once, and has moved most."""
        first, found = steps[0][0], list[tuple[int, Body]]()
        for channel in range(first.shape[2]):
            values, counts = np.unique(first[..., channel], return_counts=True)
            for value in values[counts == 1].tolist():
                body, left = cls(channel, value, ()), Counter[Cell]()
                for before, after in steps:
                    if not ((was := body.place_in(before)) and (now := body.place_in(after))):
                        break
                    left[tuple(after[was].tolist())] += was != now
                else:
                    found.append((left.total(), cls(channel, value, left.most_common(1)[0][0])))
        moves, best = max(found, key=lambda pair: pair[0], default=(0, None))
        return best if moves >= FEWEST_MOVES else None

    def movers_in(self, steps: Sequence[tuple[Grid, Grid]]) -> frozenset[Cell]:
        """The cells that keep turning up out of the body's reach, and so move by themselves."""
        arrivals = Counter[Cell]()
        for before, after in steps:
            (x, y), changed = self.place_in(before) or (0, 0), (before != after).any(axis=2)
            changed[max(0, x - 1) : x + 2, max(0, y - 1) : y + 2] = False
            arrivals.update(map(tuple, after[changed].tolist()))
        often = (cell for cell, count in arrivals.items() if count >= FEWEST_MOVES)
        return frozenset(e for e in often if e != self.floor and e[self.channel] != self.value)

    def place_in(self, grid: Grid) -> Place | None:
        rows, columns = np.nonzero(grid[..., self.channel] == self.value)
        return (int(rows[0]), int(columns[0])) if len(rows) == 1 else None


class Scene:
    """One episode's grid, with the cell under the body remembered."""

    def __init__(self, body: Body, grid: Grid, movers: frozenset[Cell]) -> None:
        self._body = body
        self._movers = movers
        self._edge = (-1,) * grid.shape[2]
        self.cells: dict[Place, Cell] = {}
        self.state = State((0, 0), (), ())
        self._look(grid)

    def context(self, state: State) -> Context:
        (x, y), edits, cells, edge = state.place, dict(state.edits), self.cells, self._edge
        places = [(x + dx, y + dy) for dx, dy in AROUND]
        around = tuple([edits.get(place) or cells.get(place, edge) for place in places])
        return Context(around, state.held[-1] if state.held else None)

    def update(self, grid: Grid, fate: str) -> Effect:
        """Take in the next grid, and say what changed around where the body was."""
        was, before = self.state, self.context(self.state)
        self._look(grid)
        after, now = self.context(was), self.state
        changes = tuple(
            (at, self._change(old, new, before.held))
            for at, (old, new) in enumerate(zip(before.around, after.around, strict=True))
            if old != new and self._movers.isdisjoint((old, new))
        )
        step = (now.place[0] - was.place[0], now.place[1] - was.place[1])
        effect = Effect(step, now.pose, changes, fate)
        self.state = now._replace(held=self.imagine(was, before, effect).held)
        return effect

    def arrivals(self, was: State, before: Context) -> set[int]:
        """The places around where the body was that a mover has just come to."""
        cells = zip(before.around, self.context(was).around, strict=True)
        return {at for at, (old, new) in enumerate(cells) if old != new and new in self._movers}

    def imagine(self, state: State, context: Context, effect: Effect) -> State:
        (x, y), held, edits = state.place, state.held, state.edits
        for at, change in effect.changes:
            cell = context.around[at]
            if change == CLEARED:
                cell, held = self._body.floor, (*held, cell)
            elif isinstance(change, str):
                cell, held = context.held or cell, held[:-1]
            else:
                cell = tuple(dict(change).get(channel, old) for channel, old in enumerate(cell))
            place = (x + AROUND[at][0], y + AROUND[at][1])
            edited = (dict(edits) | {place: cell}).items()
            edits = tuple(sorted(each for each in edited if self.cells.get(each[0]) != each[1]))
        return State((x + effect.step[0], y + effect.step[1]), effect.pose, held, edits)

    def gist(self, state: State) -> State:
        """Alike for two states that differ only in where something was put down."""
        kept = (each for each in state.edits if self.cells.get(each[0]) != self._body.floor)
        return state._replace(edits=tuple(kept)) if state.edits else state

    def _change(self, old: Cell, new: Cell, held: Cell | None) -> Change:
        if new in {self._body.floor, held}:
            return PUT if new == held else CLEARED
        return tuple((at, value) for at, value in enumerate(new) if value != old[at])

    def _look(self, grid: Grid) -> None:
        place = self._body.place_in(grid) or self.state.place
        under, rows = self.cells.get(place, self._body.floor), enumerate(grid.tolist())
        self.cells = {(x, y): tuple(cell) for x, row in rows for y, cell in enumerate(row)}
        self.state = State(place, self.cells.get(place, ()), self.state.held)
        self.cells[place] = under


def conditions(at: int, channels: int) -> Iterator[Condition[Context]]:
    """On one neighbouring cell."""
    for channel in range(channels):
        yield _channel(at, channel)
    for channel in range(channels):
        yield _likeness(at, channel)


def _channel(at: int, channel: int) -> Condition[Context]:
    return Condition(f"cell{AROUND[at]}[{channel}]", lambda seen: seen.around[at][channel])


def _likeness(at: int, channel: int) -> Condition[Context]:
    def read(seen: Context) -> bool:
        return seen.held is not None and seen.held[channel] == seen.around[at][channel]

    return Condition(f"cell{AROUND[at]}[{channel}] = held[{channel}]", read)


HOLDING = Condition[Context]("holding", lambda seen: seen.held is not None)
HELD = Condition[Context]("held", lambda seen: seen.held)


def spelled(effect: Effect, pose: Cell) -> str:
    parts = [f"the body moves by {effect.step}"] * (effect.step != (0, 0))
    parts += [f"the body becomes {effect.pose}"] * (effect.pose != pose)
    for at, change in effect.changes:
        channels: Mapping[int, int] = {} if isinstance(change, str) else dict(change)
        parts.append(f"cell{AROUND[at]} {f'gets {channels}' if channels else change}")
    return ", ".join(parts + [effect.fate] * bool(effect.fate))
