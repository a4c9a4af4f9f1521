"""Seeing a picture as things: patches of one colour, apart from any gauge that only keeps time."""

from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sagekin.lab.worlds.protocol import Grid

Picture = NDArray[np.int8]
GAUGE_TICKS = 3
GAUGE_WIDTH = 2
RIM = 4
"""Gauges are looked for this near the picture's edge."""


class Thing(NamedTuple):
    kind: tuple[int, int, int, int]
    """Its colour, height, width and area."""
    top: int
    left: int
    spot: tuple[int, int]
    """The x and y of one of its own pixels, near its middle."""


def things_in(picture: Picture) -> list[Thing]:
    """Pixels below 0 belong to none."""
    from scipy import ndimage

    # With a joint between each two pixels that match, one pass labels all colours.
    joined = np.zeros(2 * np.array(picture.shape) - 1, bool)
    joined[::2, ::2] = picture >= 0
    joined[1::2, ::2] = (picture[1:] == picture[:-1]) & (picture[1:] >= 0)
    joined[::2, 1::2] = (picture[:, 1:] == picture[:, :-1]) & (picture[:, 1:] >= 0)
    labels = ndimage.label(joined)[0][::2, ::2]
    boxes = [
        (r.start, c.start, r.stop - r.start, c.stop - c.start)
        for r, c in ndimage.find_objects(labels)
    ]
    ys, xs = np.nonzero(labels)
    own = labels[ys, xs] - 1
    tops, lefts, heights, widths = np.array(boxes, int).reshape(-1, 4)[own].T
    order = np.lexsort(
        (abs(2 * (ys - tops) - heights + 1) + abs(2 * (xs - lefts) - widths + 1), own)
    )
    _, firsts, areas = np.unique(own[order], return_index=True, return_counts=True)
    ys, xs = ys[order[firsts]], xs[order[firsts]]
    rest = zip(picture[ys, xs].tolist(), areas.tolist(), xs.tolist(), ys.tolist(), strict=True)
    return sorted(
        Thing((colour, height, width, area), top, left, (x, y))
        for (top, left, height, width), (colour, area, x, y) in zip(boxes, rest, strict=True)
    )


def shifted(before: list[Thing], after: list[Thing]) -> dict[Thing, tuple[int, int]]:
    """Things that are elsewhere now but otherwise the same, with their steps down and across."""
    gone, come = set(before) - set(after), set(after) - set(before)
    steps = {}
    for old in sorted(gone):
        moves = [(new.top - old.top, new.left - old.left) for new in come if new.kind == old.kind]
        if moves:
            steps[old] = min(moves, key=lambda step: (abs(step[0]) + abs(step[1]), step))
    return steps


def gap(one: Thing, other: Thing) -> int:
    """Pixels between their boxes."""
    down = max(one.top - other.top - other.kind[1], other.top - one.top - one.kind[1], 0)
    across = max(one.left - other.left - other.kind[2], other.left - one.left - one.kind[2], 0)
    return down + across


class Gait:
    """The body is the kind of thing that plain actions shift most often, and the largest such."""

    def __init__(self) -> None:
        self.movers = Counter[tuple[int, ...]]()
        self.strides: dict[int, tuple[int, int]] = {}
        """For each action that mostly shifts it one way."""
        self._seen = defaultdict[int, Counter[tuple[int, int]]](Counter)
        self._kinds: list[tuple[int, ...]] = []

    def learn(self, action: int, before: list[Thing], steps: dict[Thing, tuple[int, int]]) -> bool:
        """True if that changed its mind."""
        was = self._kinds[:1], dict(self.strides)
        self.movers.update({thing.kind for thing in steps})
        self._kinds = sorted(self.movers, key=lambda kind: (-self.movers[kind], -kind[3]))[:4]
        if (body := self.body_in(before)) and body in steps:
            self._seen[action][steps[body]] += 1
            [(self.strides[action], count)] = self._seen[action].most_common(1)
            if 2 * count <= self._seen[action].total():
                del self.strides[action]
        return was != (self._kinds[:1], self.strides)

    def body_in(self, things: list[Thing]) -> Thing | None:
        for kind in self._kinds:
            if len(found := [each for each in things if each.kind == kind]) == 1:
                return found[0]
        return None


class Gauges:
    """A line on the rim that fills or drains a little at a time would make every picture new."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.mask: NDArray[np.bool_] = np.zeros(shape, bool)
        self._ticks: defaultdict[tuple[int, ...], set[int]] = defaultdict(set)

    def learn(self, before: Grid, after: Grid) -> bool:
        """True if that step showed up another."""
        changed, found = (before != after) & ~self.mask, False
        views = [(changed, before, after, self.mask)]
        views.append((changed.T, before.T, after.T, self.mask.T))
        for axis, (differs, old, new, mask) in enumerate(views):
            for line in (*range(RIM), *range(len(differs) - RIM, len(differs))):
                places = np.flatnonzero(differs[line])
                colours = {(old[line, at], new[line, at]) for at in places}
                if len(colours) == 1 and np.ptp(places) < 4 * GAUGE_WIDTH:
                    near = differs[max(0, line - GAUGE_WIDTH) : line + GAUGE_WIDTH + 1, places[0]]
                    if near.sum() <= GAUGE_WIDTH:
                        ticks = self._ticks[axis, line, *colours.pop()]
                        ticks.add(int(places[0]))
                        if len(ticks) >= GAUGE_TICKS:
                            mask[line] = found = True
        return found
