"""For states with no structure to see: what each action did in each, and plans over that."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator

import numpy as np
from numpy.typing import NDArray

from sagekin.lab.learners.protocol import Aim, Finding, Mechanisms
from sagekin.lab.worlds.protocol import Move, Sight

END = 0
"""The state after an episode's last step."""
PATIENCE = {"learn": 0.9, "win": 0.99}
"""What a step later is worth. An experiment nearby will do as well as one far off."""
SWEEPS = {"learn": 60, "win": 2000}
LONGEST_PLAN = 100
UNTRIED = -1e9


class Table:
    parts = ("policies", "planning")

    def __init__(self, actions: tuple[int, ...], on: Mechanisms) -> None:
        self._on = on
        self._actions = actions
        self._states: dict[Hashable, int] = {object(): END}
        self._now = END
        # A pair is a state and an action. An edge is a pair and a state that it has led to.
        self._edges: defaultdict[int, dict[int, int]] = defaultdict(dict)
        self._pairs, self._next = array("q"), array("q")
        self._counts, self._rewards = array("d"), array("d")
        self._chancy = False
        self._values: dict[Aim, NDArray[np.float64]] = {}

    def begin(self, sight: Sight) -> None:
        self._now = self._number(sight)

    def plan(self, aim: Aim) -> list[Move]:
        if aim == "learn":
            untried = [a for a in range(len(self._actions)) if not self._led_to(self._now, a)]
            if untried:
                return [(self._actions[untried[0]],)]
        return self._greedy(aim) or (self._greedy("win") if aim == "learn" else [])

    def observe(self, move: Move, sight: Sight, *, learn: bool) -> bool:
        action, before = self._actions.index(move[0]), self._now
        self._now = after = END if sight.ended else self._number(sight)
        known = self._led_to(before, action)
        predicted = after in known
        if learn:
            if not predicted:
                self._chancy |= bool(known)
                pair = before * len(self._actions) + action
                self._edges[pair][after] = len(self._pairs)
                self._pairs.append(pair)
                self._next.append(after)
                self._counts.append(0)
                self._rewards.append(0)
            edge = self._led_to(before, action)[after]
            self._counts[edge] += 1
            self._rewards[edge] += sight.reward
            if self._chancy or not predicted:
                self._values.clear()
        return predicted

    def findings(self) -> Iterator[Finding]:
        """Only what was rewarded, since the rest is a line for every state."""
        names = list(self._states)
        for pair, edges in self._edges.items():
            state, action = divmod(pair, len(self._actions))
            counts = Counter({edge: int(self._counts[edge]) for edge in edges.values()})
            for edge, count in counts.items():
                if self._rewards[edge] > 0:
                    yield Finding(
                        f"action {self._actions[action]} in state {names[state]!r:.60}",
                        f"a reward of {self._rewards[edge] / count:g}",
                        count,
                        counts.total() - count,
                    )

    def _number(self, sight: Sight) -> int:
        return self._states.setdefault(sight.key, len(self._states))

    def _led_to(self, state: int, action: int) -> dict[int, int]:
        return self._edges.get(state * len(self._actions) + action, {})

    def _greedy(self, aim: Aim) -> list[Move]:
        """As far as each step's end is certain."""
        if aim not in self._values:
            self._values[aim] = self._solved(aim)
        values, state, moves = self._values[aim], self._now, list[Move]()
        while END < state < len(values) and len(moves) < LONGEST_PLAN:
            action = int(values[state].argmax())
            if values[state, action] <= (0 if aim == "learn" else UNTRIED):
                break
            moves.append((self._actions[action],))
            ends = self._led_to(state, action)
            state = END if self._chancy or not ends else next(iter(ends))
        return moves

    def _solved(self, aim: Aim) -> NDArray[np.float64]:
        """Value iteration, on rewards or on how little is known of each pair."""
        pairs, after = np.array(self._pairs), np.array(self._next)
        counts, rewards = np.array(self._counts), np.array(self._rewards)
        size = len(self._states) * len(self._actions)
        tries = np.bincount(pairs, counts, size)
        onward = PATIENCE[aim] * counts / tries[pairs]
        if aim == "learn":
            gain = 1 / (1 + tries) ** 2 if self._chancy else (tries == 0) * 1.0
        else:
            gain = np.bincount(pairs, rewards, size) / np.maximum(tries, 1) + UNTRIED * (tries == 0)
        worth = np.zeros(len(self._states))
        for _ in range(SWEEPS[aim] if self._on.planning else 1):
            later = np.bincount(pairs, onward * worth[after], size)
            values = np.maximum(gain, later) if aim == "learn" else gain + later
            best = values.reshape(len(worth), -1).max(axis=1)
            best[best <= UNTRIED] = best[END] = 0
            best, worth = worth, best
            if np.allclose(best, worth, 1e-4, 1e-9):
                break
        return np.asarray(values).reshape(len(worth), -1)
