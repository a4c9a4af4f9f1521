from dataclasses import dataclass, replace

import pytest
from support import sent

from sagekin import Inquiry
from sagekin.memory.specialists.orchestrator import Orchestrator, shares

INQUIRY = Inquiry("?", (), search=None, judge=None)


@dataclass
class Following:
    """Its energy follows a list, one entry a step."""

    name: str
    energies: list
    stage: str = "recall"

    def init_state(self, inquiry):
        return inquiry

    def step(self, state):
        return replace(state, tried=(*state.tried, self.name))

    def energy(self, state):
        return self.energies[len(state.tried)]


def steps(specialists, trust):
    orchestrator = Orchestrator(specialists, trust, 10)
    _, refinements = orchestrator.refine("recall", INQUIRY)
    return {each.specialist: len(each.energies) - 1 for each in refinements}


def test_the_budget_follows_trust_and_what_is_left_is_handed_on():
    falling = list(range(99, 0, -1))
    trust = {"a": 0.9, "b": 0.1}
    assert steps([Following("a", falling), Following("b", falling)], trust) == {"a": 9, "b": 1}
    assert steps([Following("a", [3, 2, 2]), Following("b", falling)], trust) == {"a": 2, "b": 8}
    assert shares({"a": 1, "b": 0}) == pytest.approx({"a": 0.95, "b": 0.05})


def test_a_step_for_the_worse_is_undone_and_a_crash_changes_nothing():
    orchestrator = Orchestrator(
        [Following("a", [3, 1, 5]), Following("b", [])], {"a": 1, "b": 1}, 8
    )
    refined, refinements = orchestrator.refine("recall", INQUIRY)
    assert refined.tried == ("a",)
    assert [each.broke for each in refinements] == [False, True]


@pytest.mark.parametrize("without", [(), ("specialists",)])
def test_recall_is_refined_until_each_part_of_a_question_is_covered(agent, without):
    for nth in range(12):
        agent.remember(
            f"My dentist, Dr Ito, saw me for dental check number {nth}, and all was well."
        )
    agent.remember("Dr Amsel treats the cat.")
    agent.remember("The bike lock opens with 4471.")
    agent.ask(
        "Who is my dentist, and what opens the bike lock, and who treats the cat?", without=without
    )
    assert all(word in sent(agent) for word in ("Ito", "4471", "Amsel")) == (not without)


def test_an_answer_that_no_record_bears_out_is_flagged_and_costs_the_model_trust(open_agent):
    agent = open_agent("Your dentist is Dr Marsh.", "Your dentist is Dr Marsh.", "It is Dr Ito.")
    agent.remember("My dentist is Dr Ito.")

    def flagged(**options):
        return "no record of: Marsh" in agent.ask("Who is my dentist?", new=True, **options).answer

    assert [flagged(), flagged(without=["specialists"]), flagged()] == [True, False, False]
    assert [(each.role, each.successes, each.failures) for each in agent.trust()] == [
        ("carrier", 1, 1)
    ]


def test_a_specialist_can_project_each_step_and_halt_by_its_own_test():
    class Bounded(Following):
        def project(self, state):
            return replace(state, cites=(*state.cites, len(state.tried)))

        def halt(self, state, energies):
            return len(energies) > 2

    orchestrator = Orchestrator([Bounded("a", [5, 5, 4, 3])], {"a": 1}, 8)
    assert orchestrator.refine("recall", INQUIRY)[0].cites == (1, 2)
