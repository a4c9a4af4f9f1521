"""Choosing a route, which is a way to go about a request, by what each has come to before."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from sagekin.learning.policies import (
    MODEL,
    OWNER,
    PROCEDURE,
    RECALL,
    STRONGER,
    WEAK,
    Estimate,
    Policies,
)
from sagekin.learning.trust import FEWEST_FAILURES
from sagekin.memory.evidence import Evidence
from sagekin.models.pool import ModelPool
from sagekin.record import Record

GOOD_MATCH = 0.0
"""A logit of the reranker."""
Kind = tuple[str, ...]
"""What a request was read as, how surely and, for a chore, as which."""
Contexts = Mapping[str, tuple[str, ...]]
"""Routes, the usual one first, each with the context in which its outcomes are counted."""


@dataclass(frozen=True)
class Route:
    name: str = ""
    context: tuple[str, ...] = ()
    options: tuple[Estimate, ...] = ()
    """Every route that was weighed, with what was predicted of it."""
    doubt: str = ""
    """Why each change should wait for the owner, if so."""


class Router:
    def __init__(self, record: Record, models: ModelPool, *, heeded: bool = True) -> None:
        """Predictions that are not `heeded` are still made, but the usual route is taken."""
        self._heeded = heeded
        self._record = record
        self._models = models

    def for_task(self, kind: Kind, procedure: int | None, begun: str = "") -> Route:
        """A task keeps to the route on which it was `begun`, unless that was the usual model's."""
        policies, usual = Policies(self._record), (self._models.chosen().spec, *kind)
        known = {PROCEDURE: (f"#{procedure}",)} if procedure else {}
        contexts = {**known, MODEL: usual, **self._other_ways_to_act(policies, usual)}
        route = self._chosen(policies, contexts, begun)
        if route.name != OWNER:
            return route
        # The model still chooses, and the outcome is its own, so that it can win trust back.
        return replace(route, name=MODEL, doubt="It has often got such requests wrong.")

    def for_answer(self, kind: Kind, evidence: Sequence[Evidence], *, asks: bool) -> Route:
        if not evidence:
            return Route()
        policies = Policies(self._record)
        matches = any(each.judgement is None or each.judgement > GOOD_MATCH for each in evidence)
        match = "good match" if matches else WEAK
        usual = ("question" if asks else "remark", match, *kind)
        has_failed = policies.failures(RECALL, usual[:1]) >= FEWEST_FAILURES
        others = self._stronger(usual[:2]) if asks and has_failed and self._heeded else {}
        return self._chosen(policies, {RECALL: usual, **others})

    def _chosen(self, policies: Policies, contexts: Contexts, begun: str = "") -> Route:
        options = tuple(policies.estimate(route, context) for route, context in contexts.items())
        name = begun
        if begun not in contexts or begun == MODEL:
            # A task never takes up a procedure halfway.
            open_ = [each for each in options if not (begun and each.route == PROCEDURE)]
            name = max(open_ if self._heeded else open_[:1], key=lambda each: each.value).route
        return Route(name, contexts[name], options)

    def _other_ways_to_act(self, policies: Policies, usual: tuple[str, ...]) -> Contexts:
        """A kind of request leaves the usual route only for failures of its own."""
        if not self._heeded or policies.failures(MODEL, usual) < FEWEST_FAILURES:
            return {}
        return {**self._stronger(usual[1:]), OWNER: usual}

    def _stronger(self, context: tuple[str, ...]) -> Contexts:
        stronger = self._models.stronger()
        return {STRONGER: (stronger.spec, *context)} if stronger else {}
