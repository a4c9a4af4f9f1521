from datetime import date
from itertools import permutations

import pytest
from support import DONE, call, proposing, sent

from sagekin import Agent, InputError, ScriptedCarrier
from sagekin.memory.grounding import Proposal, UngroundedError, ground

TOWNS = proposing({town: [("me", "lives in", town)] for town in ("Oslo", "Lima", "Quito")})


def values(facts):
    return [fact.value for fact in facts]


@pytest.fixture
def moved(open_agent):
    agent = open_agent(TOWNS)
    agent.remember("I live in Oslo.", at="2020-01-01")
    agent.remember("Unpacked the last box in Lima.", at="2023-05-01")
    agent.dream()
    return agent


def test_a_correction_leaves_the_others_as_history(open_agent):
    agent = open_agent(TOWNS)
    for text in ("I live in Oslo", "I moved to Lima", "Sorry, Quito"):
        agent.remember(text)
    agent.ask("Where do I live?")
    assert "Sorry, Quito" in sent(agent)
    agent.dream()
    assert values(agent.facts()) == ["Quito"]
    assert values(agent.facts(history=True)) == ["Oslo", "Lima", "Quito"]


@pytest.mark.parametrize(
    ("text", "relation"),
    [("Moved to X9 with too many books.", "lives in"), ("Door code changed to X9.", "door code")],
)
def test_these_rule_out_an_earlier_value(text, relation):
    assert ground(Proposal("me", relation, "X9"), text, "", None, date(2024, 1, 1)).exclusive


def test_a_fact_does_not_claim_the_present_over_a_newer_record(moved):
    moved.remember("I live in Quito these days.", at="2025-01-01")
    moved.ask("Where do I live?")
    assert "[Now]" not in sent(moved)
    assert sent(moved).index("Lima") < sent(moved).index("Quito")


def test_a_new_value_retires_only_what_it_contradicts(open_agent):
    said = {
        "Ana uses Rust": [("Ana", "uses", "Rust")],
        "Ana uses Vim": [("Ana", "uses", "Vim")],
        "Ana uses Go": [("Ana", "uses", "Go")],
        "Ana no longer writes Go": [("Ana", "uses", "Go", True)],
        "My sister is Eva": [("me", "sister", "Eva")],
        "My sister is Ida": [("me", "sister", "Ida")],
        "My vet is Dr Oh": [("me", "vet", "Dr Oh")],
        "My new vet is Dr Li": [("me", "new vet", "Dr Li")],
    }
    agent = open_agent(proposing(said))
    for text in said:
        agent.remember(text)
    agent.dream()
    assert sorted(values(agent.facts())) == ["Dr Li", "Eva", "Ida", "Rust", "Vim"]


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_validity_follows_the_dates_and_not_the_order_of_entry(tmp_path, order):
    jobs = [("Acme", "2018-01-01"), ("Birch", "2020-06-01"), ("Cedar", "2023-02-01")]
    script = proposing({name: [("me", "employer", name)] for name, _ in jobs})
    with Agent.open(tmp_path, carrier=ScriptedCarrier(script)) as agent:
        for name, day in (jobs[index] for index in order):
            agent.remember(f"Started at {name}.", at=day)
            agent.dream()
        [then] = agent.facts("2021-01-01")
        assert (then.value, then.valid_to) == ("Birch", date(2023, 2, 1))
        assert values(agent.facts()) == ["Cedar"]


def test_yesterday_is_counted_from_the_records_own_date(open_agent, write):
    agent = open_agent(proposing({"dentist": [("me", "visited", "dentist")]}))
    agent.import_paths(write("a.jsonl", [{"text": "dentist yesterday", "time": "2024-03-01"}]))
    agent.dream()
    assert agent.facts()[0].valid_from == date(2024, 2, 29)
    agent.ask("When did I see the dentist?")
    assert "dentist (on 29 February 2024)" in sent(agent)


@pytest.mark.parametrize(
    ("text", "proposal", "why"),
    [
        ("Nice day on the water.", ("me", "owns", "boat"), "value is not"),
        ("I saw a boathouse.", ("me", "owns", "boat"), "value is not"),
        ("I have a boat.", ("Wen", "owns", "boat"), "subject is not"),
        ("Should I get a boat?", ("me", "owns", "boat"), "asks or supposes"),
        ("If I had a boat I'd sail.", ("me", "owns", "boat"), "asks or supposes"),
        ("I don't have a boat.", ("me", "owns", "boat"), "denies"),
        ("I have a boat.", ("me", "owns", "boat", True), "ended"),
    ],
)
def test_a_proposal_that_the_record_does_not_bear_out_is_rejected(text, proposal, why):
    with pytest.raises(UngroundedError, match=why):
        ground(Proposal(*proposal), text, "", None, date(2024, 1, 1))


def test_facts_choose_the_value_for_the_time_asked_about(moved):
    moved.ask("Where do I live?", new=True)
    assert "Lima" in sent(moved)
    assert "Oslo" not in sent(moved)
    moved.ask("Where did I live in 2021?", new=True)
    assert "Oslo" in sent(moved)
    assert "Lima" not in sent(moved)
    moved.ask("Where do I live?", new=True, without=["facts"])
    assert "Oslo" in sent(moved)


@pytest.mark.parametrize("without", [[], ["facts"]])
def test_the_recall_of_a_task_heeds_what_is_switched_off(moved, open_agent, workspace, without):
    agent = open_agent(call("recall", query="Where do I live?"), DONE, DONE, "Hm.")
    agent.ask("Save my town in a.txt", without=without)
    assert ("Oslo" in agent.acts()[0].result) == bool(without)
    assert "Oslo" not in agent.act("recall", {"query": "Where do I live?"}).result


def test_a_document_cannot_retire_what_the_owner_said(moved, write):
    moved.import_paths(write("2024-01-01.md", "I live in Quito."))
    moved.dream()
    assert [(f.value, f.origin) for f in moved.facts()] == [
        ("Lima", "owner"),
        ("Quito", "document"),
    ]


def test_facts_leave_with_a_superseded_paragraph(open_agent, write):
    agent = open_agent(TOWNS)
    for town in ("Oslo", "Lima"):
        agent.import_paths(write("me.md", f"I live in {town}."))
        agent.dream()
    assert values(agent.facts(history=True)) == ["Lima"]


def test_the_owner_can_correct_and_retract(moved):
    right = moved.correct(moved.facts()[0].seq, "Cusco")
    assert moved.dream().read == 0
    assert [(f.value, f.valid_from) for f in moved.facts()] == [("Cusco", date(2023, 5, 1))]
    moved.ask("Where do I live? Is it Lima?")
    assert "Cusco" in sent(moved)
    assert "box in Lima" not in sent(moved)
    moved.retract(right)
    assert values(moved.facts()) == ["Oslo"]
    with pytest.raises(InputError, match="not a fact"):
        moved.retract(2)


@pytest.mark.parametrize("reply", ['{"facts":[' + '{"subject":"me"},' * 200, "Sure! Lima."])
def test_nothing_is_stored_from_a_cut_off_or_malformed_reply(moved, open_agent, reply):
    before = moved.facts(history=True)
    agent = open_agent(reply)
    agent.remember("I moved to Quito.")
    assert [agent.dream().unusable for _ in range(3)] == [1, 1, 0]
    assert agent.facts(history=True) == before


def test_consolidation_is_budgeted_incremental_and_safe_to_interrupt(open_agent):
    def interrupted(request):
        raise KeyboardInterrupt

    agent = open_agent(TOWNS, TOWNS, interrupted, TOWNS)
    for town in ("Oslo", "Lima", "Quito"):
        agent.remember(f"I moved to {town}.")
    reports = [agent.dream(steps=1), agent.dream(), agent.dream(), agent.dream()]
    assert [(each.read, each.remaining) for each in reports] == [(1, 2), (1, 1), (1, 0), (0, 0)]
    assert values(agent.facts(history=True)) == ["Oslo", "Lima", "Quito"]


def test_a_finished_conversation_gets_a_digest_that_links_to_its_turns(open_agent, clock):
    agent = open_agent(lambda request: '{"facts":[]}' if request.schema else "Planned a holiday.")
    turns = [agent.ask(text).seq for text in ("Ferry at six.", "Tent.", "Stove.", "Two maps.")]
    assert agent.dream().digests == 0
    clock.advance(hours=1)
    assert [agent.dream().digests for _ in range(2)] == [1, 0]
    assert "Planned" not in sent(agent)
    [(digest, linked)] = agent.digests()
    assert linked == tuple(agent.record.event(seq).parents[0] for seq in turns)
    agent.ask("What holiday was planned?")
    assert "summary of a conversation: Planned a holiday." in sent(agent)
    assert digest.seq in agent.forget([linked[0]]).erased


def test_what_a_document_only_lists_is_no_fact_about_the_owner(open_agent, write):
    agent = open_agent(
        proposing({"soup": [("me", "uses", "leeks")], "Krita": [("me", "uses", "Krita")]})
    )
    agent.import_paths(
        write("a.md", "Green soup: leeks, peas."), write("b.md", "Switched to Krita.")
    )
    agent.dream()
    assert values(agent.facts(history=True)) == ["Krita"]
