"""Mining the fewest conditions that explain an action's effects, as a decision tree."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

Context = TypeVar("Context", bound=Hashable)
Effect = TypeVar("Effect", bound=Hashable)

MAX_DEPTH = 5
BRANCH_COST = 0.01
"""In bits. Of two conditions that explain as much, the one with fewer cases is believed."""
MINING_SHARE = 0.05
"""A rule is mined again once this share of its cases is unexplained, so noise cannot stall it."""


@dataclass(frozen=True)
class Condition(Generic[Context]):
    name: str
    read: Callable[[Context], Hashable]


@dataclass
class _Node(Generic[Context, Effect]):
    effect: Effect
    condition: Condition[Context] | None = None
    branches: dict[Hashable, "_Node[Context, Effect]"] = field(default_factory=dict)


class Rule(Generic[Context, Effect]):
    def __init__(self) -> None:
        self._cases: Counter[tuple[Context, Effect]] = Counter()
        self._root: _Node[Context, Effect] | None = None
        self._unexplained = 0

    def predict(self, context: Context) -> Effect | None:
        """None where a condition has a value that has not been seen, which is an open question."""
        node = self._root
        while node and node.condition:
            node = node.branches.get(node.condition.read(context))
        return node.effect if node else None

    def learn(
        self,
        context: Context,
        effect: Effect,
        tiers: Callable[[], Sequence[Sequence[Condition[Context]]]],
    ) -> None:
        """Conditions of a later tier are only used where no earlier one explains anything."""
        self._cases[context, effect] += 1
        self._unexplained += self.predict(context) != effect
        if self._unexplained > MINING_SHARE * max(0, len(self._cases) - 200):
            self._root, self._unexplained = _grown(list(self._cases), tiers(), MAX_DEPTH), 0

    def leaves(self) -> Iterator[tuple[tuple[str, ...], Effect, int, int]]:
        """Each conjunction with its effect, and the counts of steps for and against it."""
        tallies: defaultdict[tuple[tuple[str, ...], Effect], list[int]] = defaultdict(
            lambda: [0, 0]
        )
        for (context, effect), count in self._cases.items():
            node, path = self._root, list[str]()
            while node and node.condition:
                value = node.condition.read(context)
                path.append(f"{node.condition.name} is {value}")
                node = node.branches.get(value)
            if node:
                tallies[tuple(path), node.effect][effect != node.effect] += count
        return ((path, effect, held, failed) for (path, effect), (held, failed) in tallies.items())


class Rote(Rule[Context, Effect]):
    """It knows only the very situations that it has met. This is the ablation of a rule."""

    def __init__(self) -> None:
        super().__init__()
        self._met: dict[Context, Effect] = {}

    def predict(self, context: Context) -> Effect | None:
        return self._met.get(context)

    def learn(self, context: Context, effect: Effect, tiers: object) -> None:
        self._met[context] = effect


def _grown(
    cases: list[tuple[Context, Effect]], tiers: Sequence[Sequence[Condition[Context]]], depth: int
) -> _Node[Context, Effect]:
    node = _Node[Context, Effect](Counter(effect for _, effect in cases).most_common(1)[0][0])
    doubt = _entropy(cases)
    for tier in tiers if depth and doubt else ():
        splits = [(condition, _split(cases, condition)) for condition in tier]
        useful = [
            (left + BRANCH_COST * len(groups), nth)
            for nth, (_, groups) in enumerate(splits)
            if (left := sum(len(g) * _entropy(g) for g in groups.values()) / len(cases))
            < doubt - 1e-9
        ]
        if useful:
            node.condition, groups = splits[min(useful)[1]]
            node.branches = {value: _grown(g, tiers, depth - 1) for value, g in groups.items()}
            break
    return node


def _split(
    cases: list[tuple[Context, Effect]], condition: Condition[Context]
) -> dict[Hashable, list[tuple[Context, Effect]]]:
    groups = defaultdict(list)
    for case in cases:
        groups[condition.read(case[0])].append(case)
    return groups


def _entropy(cases: list[tuple[Context, Effect]]) -> float:
    counts = Counter(effect for _, effect in cases).values()
    return sum(count / len(cases) * math.log2(len(cases) / count) for count in counts)
