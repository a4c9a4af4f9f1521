"""Dividing a turn's steps among specialists by trust, and halting each when it converges."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from sagekin.memory.specialists.protocol import Halting, Inquiry, Projecting, Specialist, Stage

log = logging.getLogger(__name__)

LEAST_SHARE = 0.05
CONVERGED = 0.01


@dataclass(frozen=True)
class Refinement:
    """What one specialist did in a turn. `added` are the records that it brought in."""

    specialist: str
    budget: float
    energies: tuple[float, ...]
    added: tuple[int, ...] = ()
    doubts: tuple[str, ...] = ()
    broke: bool = False


def shares(trust: Mapping[str, float]) -> dict[str, float]:
    """Each has a floor, so that one that is distrusted is never shut out for good."""
    floor = min(LEAST_SHARE, 1 / max(1, len(trust)))
    rest, total = 1 - floor * len(trust), sum(trust.values())
    return {name: floor + rest * each / total for name, each in trust.items()}


class Orchestrator:
    """It serves one turn. What a specialist leaves of its budget goes to the next."""

    def __init__(
        self, specialists: Sequence[Specialist], trust: Mapping[str, float], steps: int
    ) -> None:
        self._specialists = sorted(specialists, key=lambda each: -trust[each.name])
        self._budgets = {name: steps * share for name, share in shares(trust).items()}
        self._spare = 0.0

    def refine(self, stage: Stage, inquiry: Inquiry) -> tuple[Inquiry, tuple[Refinement, ...]]:
        """The inquiry as the specialists of this stage left it, and what each of them did."""
        refinements = []
        for specialist in (each for each in self._specialists if each.stage == stage):
            budget, energies = self._budgets[specialist.name] + self._spare, list[float]()
            done = Refinement(specialist.name, round(budget, 2), ())
            try:
                refined = _run(specialist, inquiry, round(budget), energies)
            except Exception as error:  # A plugin's fault costs it trust, not the owner an answer.
                log.warning("The specialist %s broke: %r", specialist.name, error)
                refined, done = inquiry, replace(done, broke=True)
            self._spare = max(0.0, budget - max(0, len(energies) - 1))
            if energies or done.broke:
                had = {item.seq for item in inquiry.evidence}
                done = replace(
                    done,
                    energies=tuple(round(each, 3) for each in energies),
                    added=tuple(item.seq for item in refined.evidence if item.seq not in had),
                    doubts=refined.doubts[len(inquiry.doubts) :],
                )
                refinements.append(done)
            inquiry = refined
        return inquiry, tuple(refinements)


def _run(specialist: Specialist, inquiry: Inquiry, steps: int, energies: list[float]) -> Inquiry:
    """The state of lowest energy, so that a step that made things worse is undone."""
    if not (state := specialist.init_state(replace(inquiry, tried=()))):
        return inquiry
    best = state
    energies.append(specialist.energy(state))
    while len(energies) <= steps and energies[-1] > 0:
        state = specialist.step(state)
        state = specialist.project(state) if isinstance(specialist, Projecting) else state
        energies.append(specialist.energy(state))
        best = state if energies[-1] < min(energies[:-1]) else best
        if isinstance(specialist, Halting):
            if specialist.halt(state, energies):
                break
        elif energies[-2] - energies[-1] < CONVERGED:
            break
    return best
