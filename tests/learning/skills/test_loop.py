"""The loop and its gate, on a scripted model whose answers depend on the skill's text."""

import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest
from support import DONE, call, stream

from sagekin import Agent, Case, InputError, ModelError, VerificationError
from sagekin.learning.skills import history, lines, revisions
from sagekin.learning.skills.cases import Gain

BODY = "Name the kiln.\nmug: A\nbowl: A"


def model(*proposals):
    """Answers by the skill's last line on the question's first word. Proposes these in turn."""
    waiting = list(proposals)

    def reply(request):
        if request.schema:
            line, replaces = waiting.pop(0) if len(waiting) > 1 else waiting[0]
            return json.dumps(
                dict(zip(("when", "then"), line.split(": "), strict=True)) | {"replaces": replaces}
            )
        system, *_, question = (each.content for each in request.prefix + request.messages)
        rules = [row.split(": ") for row in system.splitlines() if ": " in row]
        return next((kiln for words, kiln in reversed(rules) if question.split()[0] in words), "?")

    return reply


@pytest.fixture
def folder(agent, tmp_path):
    return agent.skills.new(
        tmp_path / "kilns", "Choose the kiln for a piece of pottery.", BODY
    ).folder


def memory(folder):
    return lines.read(folder / ".memory")


def fails(skills, question="tile", expect="C"):
    skills.ask("kilns", question)
    assert skills.observe("kilns", "Wrong kiln.", expect=[expect]) is None


def test_an_interaction_is_one_call_and_one_whole_line_across_a_restart(open_agent, folder):
    agent = open_agent(model())
    assert agent.skills.ask("kilns", "mug").answer == "A"
    assert (len(agent.carrier.requests), memory(folder)) == (1, [])
    skills = open_agent(model()).skills
    with pytest.raises(InputError, match="One at a time"):
        skills.ask("kilns", "bowl")
    skills.observe("kilns", "Right.")
    with pytest.raises(InputError, match="No answer awaits"):
        skills.observe("kilns", "Again.")
    [line] = memory(folder)
    assert (line["observation"], line["skill"]["sha256"]) == ("Right.", skills.find("kilns").sha256)
    assert str(folder) not in json.dumps(line)
    history.check_current(folder, history.of(folder))


def test_an_approval_is_only_for_the_edit_that_was_shown(open_agent, folder, hosted):
    agent = open_agent(model(("tile: C", 0)))
    fails(agent.skills)
    offered, owner = agent.skills.improve("kilns").diff, hosted(agent)
    stale = owner.post("/api/skills/kilns/approve", json={"diff": offered.replace("C", "D")})
    assert (stale.status_code, "tile" in agent.skills.find("kilns").body) == (400, False)
    assert owner.post("/api/skills/kilns/approve", json={"diff": offered}).status_code == 204


def test_limits_follow_the_headroom_and_a_cut_answer_stays_refused(open_agent, folder):
    skills = open_agent(*["A"] * 4, "word " * 70).skills
    for _ in range(6):
        if skills.ask("kilns", "mug").ending.finish == "stop":
            skills.observe("kilns", "Right.")
    assert [line["limit"] for line in memory(folder)] == [256, 128, 64, 64, 64, 256]
    assert [each["id"] for each in history.of(folder).refused] == ["memory-0005"]


def test_a_call_that_failed_cannot_be_hidden(open_agent, folder):
    def broken(request):
        assert agent.log(1)[0].kind == "skill-attempt"
        raise ModelError("It broke.")

    def killed(request):
        raise SystemExit

    agent = open_agent(broken, killed, "A")
    for error in (ModelError, SystemExit):
        with pytest.raises(error):
            agent.skills.ask("kilns", "mug")
    agent.skills.ask("kilns", "mug")
    agent.skills.observe("kilns", "Right.")
    assert [line["deliveries"] for line in memory(folder)] == [0, 0, 1]


def test_a_correction_is_a_later_line_and_an_edit_in_place_is_caught(cli, open_agent, folder):
    skills = open_agent(model()).skills
    skills.ask("kilns", "mug")
    skills.observe("kilns", "Rihgt.")
    assert skills.correct("kilns", "1", "Right.")["corrects"] == "memory-0001"
    assert (history.of(folder).version, cli("skill", "history", "kilns", "--check").code) == (
        "0.0.1",
        0,
    )
    (folder / ".memory").write_text((folder / ".memory").read_text().replace("Rihgt", "Right"))
    cli("skill", "history", "kilns")
    assert "witnessed" in cli("skill", "history", "kilns", "--check").err
    with pytest.raises(VerificationError):
        skills.ask("kilns", "mug")


def test_two_writers_never_interleave(open_agent, folder):
    def work(agent):
        for _ in range(10):
            with suppress(InputError):
                agent.skills.ask("kilns", "mug")
            with suppress(InputError):
                agent.skills.observe("kilns", "x" * 100_000)

    agents = [open_agent("A") for _ in range(3)]
    with ThreadPoolExecutor() as pool:
        list(pool.map(work, agents))
    calls = sum(len(agent.carrier.requests) for agent in agents)
    assert [line["id"] for line in memory(folder)] == [f"memory-{n + 1:04}" for n in range(calls)]


def test_only_approval_changes_the_text_and_rollback_is_a_new_line(open_agent, folder):
    skills, before = open_agent(model(("tile: C", 0))).skills, (folder / "SKILL.md").read_bytes()
    fails(skills)
    assert "+tile: C" in skills.improve("kilns").diff
    assert ((folder / "SKILL.md").read_bytes(), memory(folder)) == (before, [])
    line = open_agent().skills.approve("kilns")
    assert (line["answer"], line["improvement"]["change"]) == ("?", "Add 'tile: C'")
    blamed = revisions.blame(skills.find("kilns"))
    assert [(by.id, text) for by, text in blamed[-2:]] == [
        ("start", "bowl: A"),
        ("memory-0001", "tile: C"),
    ]
    recorded = (folder / ".memory").read_bytes()
    skills.rollback("kilns")
    assert (folder / "SKILL.md").read_bytes() == before
    assert (folder / ".memory").read_bytes().startswith(recorded)
    assert (history.of(folder).version, skills.improve("kilns").offer) == ("0.0.1", None)


@pytest.mark.parametrize(
    ("proposal", "held_out", "why"),
    [
        ("tile: B", False, "it does not fix its case"),
        ("tile mug bowl: C", False, "it breaks 2 of the earlier cases"),
        ("tile mug bowl: C", True, "held-out cases fall from 2 to 0 of 2"),
    ],
)
def test_an_edit_that_fails_its_trial_is_never_offered_again(
    open_agent, folder, proposal, held_out, why
):
    agent, before = open_agent(model((proposal, 0))), (folder / "SKILL.md").read_bytes()
    for question in ("mug 1", "bowl 2"):
        agent.skills.add_case("kilns", Case(question, ("A",), held_out=held_out))
    fails(agent.skills)
    assert [each.why for each in agent.skills.improve("kilns").rejected] == [why]
    again = agent.skills.improve("kilns")
    assert (again.offer, again.rejected, (folder / "SKILL.md").read_bytes()) == (None, [], before)
    assert not any("mug 1" in repr(each) for each in agent.carrier.requests if each.schema)
    with pytest.raises(InputError, match="No edit is on offer"):
        agent.skills.approve("kilns")


def test_a_replacement_that_breaks_a_case_is_tried_as_an_addition(open_agent, folder):
    skills = open_agent(model(("tile bowl-like: kiln c", 3))).skills
    (folder / "SKILL.md").write_text((folder / "SKILL.md").read_text().replace("bowl", "bowl urn"))
    skills.add_case("kilns", Case("urn", ("A",)))
    fails(skills)
    found = skills.improve("kilns")
    assert (len(found.rejected), found.offer.edit.change) == (1, "Add 'tile bowl-like: kiln C'")


def test_an_offer_lapses_if_the_text_changes(open_agent, folder):
    skills = open_agent(model(("tile: C", 0))).skills
    fails(skills)
    skills.improve("kilns")
    (folder / "SKILL.md").write_text((folder / "SKILL.md").read_text() + "urn: B\n")
    with pytest.raises(InputError, match="changed since"):
        skills.approve("kilns")
    skills.improve("kilns")
    skills.approve("kilns")
    assert skills.find("kilns").body.endswith("urn: B\ntile: C\n")


def test_an_offer_lapses_if_a_case_is_added(open_agent, folder):
    skills = open_agent(model(("tile mug: C", 0))).skills
    fails(skills)
    assert skills.improve("kilns").offer
    skills.add_case("kilns", Case("mug", ("A",)))
    with pytest.raises(InputError, match="changed since"):
        skills.approve("kilns")
    assert skills.improve("kilns").offer is None


def test_what_the_owner_refused_does_not_come_back_in_another_place(open_agent, folder):
    skills = open_agent(model(("bowl: B", 3), ("bowl: B", 0))).skills
    fails(skills, "bowl", "B")
    assert skills.improve("kilns").offer.edit.old == "bowl: A"
    skills.reject("kilns")
    assert (skills.improve("kilns").offer, len(memory(folder))) == (None, 1)


def test_the_text_does_not_change_without_its_line(open_agent, folder):
    skills = open_agent(model(("tile: C", 0))).skills
    fails(skills)
    skills.improve("kilns")
    skills.approve("kilns")
    with pytest.raises(InputError, match="UTF-8"):
        skills.rollback("kilns", reason="caf\udce9")
    assert "tile: C" in skills.find("kilns").body
    skills.rollback("kilns")
    assert "tile: C" in revisions.earlier(skills.find("kilns"), "0.0.1").skill.body


def test_a_held_out_case_is_never_learned_from(open_agent, folder):
    skills = open_agent(model(("tile: C", 0))).skills
    skills.add_case("kilns", Case("tile", ("C",), held_out=True))
    with pytest.raises(InputError, match="held out"):
        fails(skills)


def test_the_loop_goes_on_after_a_restore_and_after_starting_a_skill_over(agent, folder, tmp_path):
    backup = agent.backup(tmp_path / "backup")
    for name in ("one", "two"):
        Agent.restore(backup, tmp_path / name)
        with Agent.open(tmp_path / name, carrier=agent.carrier) as restored:
            restored.skills.ask("kilns", "mug")
            restored.skills.observe("kilns", "Right.")
    assert len(memory(folder)) == 2
    with Agent.open(tmp_path / "two", carrier=agent.carrier) as restored:
        shutil.rmtree(folder)
        restored.skills.new(folder, "Again.")
        assert restored.skills.ask("kilns", "mug").ending.finish == "stop"


def test_checks_are_read_from_an_observations_quotes():
    case = Case.observed("Q", """It said 'kiln A' but it's "C", and not `B`.""", [], [])
    assert (case.expect, case.reject) == (("C",), ("kiln A", "B"))
    assert (case.passes("Use c."), case.passes("Cone 6"), case.passes("C or B")) == (
        True,
        False,
        False,
    )


def test_eval_names_its_model_and_claims_no_gain_from_a_few_cases(open_agent, folder):
    skills = open_agent(model(("tile: C", 0))).skills
    for number in range(8):
        skills.add_case("kilns", Case(f"mug {number}", ("A",), held_out=True))
    skills.add_case("kilns", Case("tile 2", ("C",), held_out=True))
    fails(skills)
    skills.improve("kilns")
    skills.approve("kilns")
    result = skills.evaluate("kilns")
    assert (result.model, result.passed) == ("script", {"none": 0, "previous": 8, "current": 9})
    assert [gain.verdict for gain in result.gains.values()] == ["a gain", "no measurable gain"]


def test_the_interval_is_agresti_and_mins():
    gain = Gain.between(
        [False] * 6 + [True] * 2 + [True] * 10, [True] * 6 + [False] * 2 + [True] * 10
    )
    assert (gain.points, gain.low, gain.high) == (22.2, -8.1, 48.1)


def test_a_skill_is_paid_for_only_when_it_is_relevant(open_agent, folder):
    agent = open_agent("Noted.")
    for text, without in [
        ("Which kiln for this pottery jug?", []),
        ("Who wrote Emma?", []),
        ("Which kiln?", ["skills"]),
    ]:
        agent.ask(text, without=without)
    assert ["mug: A" in repr(request) for request in agent.carrier.requests] == [True, False, False]


def test_what_a_skill_is_to_work_on_gives_no_orders(open_agent, folder):
    agent = open_agent("A")
    agent.ask("Choose the kiln for this pottery: a jug, and remove its lid.")
    assert (bool(agent.why().reply.skill), agent.why().reply.offered) == (True, ())


def test_a_skill_grants_nothing_and_no_act_can_edit_it(open_agent, workspace, write):
    front = "name: tidy\ndescription: Delete old log files.\nallowed-tools: delete_file"
    text = f"---\n{front}\n---\nJust delete."
    file = write("work/tidy/SKILL.md", text)
    write("work/a.log", "")
    agent = open_agent(call("delete_file", path="a.log"), DONE)
    agent.skills.add(file.parent)
    agent.law.enact("allow", "delete")
    assert agent.ask("Delete the old log file a.log").actions[0].status == "pending"
    assert "Just delete." in agent.carrier.requests[0].messages[0].content
    assert agent.act("append_file", {"path": "tidy/SKILL.md", "text": "x"}).status == "denied"
    assert ([path.name for path in file.parent.iterdir()], file.read_text()) == (["SKILL.md"], text)


@pytest.mark.parametrize(
    ("front", "where"),
    [
        ("", ":1:"),
        ("---\nname: a\ndescription: x: y\n---\n", ":3:"),
        ("---\ndescription: x\nname: A b\n---\n", ":3:"),
    ],
)
def test_bad_front_matter_is_named_by_line(agent, write, front, where):
    with pytest.raises(InputError, match=f"SKILL.md{where}"):
        agent.skills.add(write("a/SKILL.md", front + "Text").parent)


def test_forget_says_that_it_cannot_reach_a_skill(open_agent, folder):
    agent = open_agent("A")
    agent.skills.ask("kilns", "mug for Dr Ito")
    agent.skills.observe("kilns", "Right.")
    assert f"the skill in {folder}" in agent.forget(match="dr ito").out_of_reach
    assert f"the skill in {folder}" in agent.forget(match="dr ito").out_of_reach


def test_the_whole_loop_from_the_command_line(cli, serve, tmp_path):
    def respond(request):
        if not request.body:
            return 404, {}, b""
        text = request.body.decode()
        return (
            200,
            {},
            stream(
                '{"when": "tile", "then": "C"}'
                if "json_schema" in text
                else "C"
                if "tile: C" in text
                else "A"
            ),
        )

    cli("model", "use", serve(respond), "--name", "mock")
    made = cli(
        "skill", "new", "kilns", "--description", "Kilns: choose one.", "--text", BODY, "--json"
    )
    assert cli("skill", "ask", "kilns", "tile").out == "A\n"
    cli("skill", "observe", "kilns", 'It should say "C".', "--failed")
    assert cli("skill", "improve", "kilns").code == 4
    assert cli("skill", "status", "kilns", "--json").json["awaits"] == "approve"
    assert "v0.0.1" in cli("skill", "approve", "kilns").out
    assert "+tile: C" in cli("skill", "diff", "kilns").out
    assert "memory-0001  tile: C" in cli("skill", "blame", "kilns").out
    assert "no measurable gain" in cli("skill", "eval", "kilns").out
    assert cli("skill", "audit", "kilns").code == 0
    validator = Path(sys.executable).with_name("agentskills")
    subprocess.run([validator, "validate", made.json["folder"]], check=True)


@pytest.fixture
def correctable(open_agent, folder):
    answering = model(("tile: C", 0))

    def reply(request):
        is_asked = "right" in (request.schema or {}).get("properties", ())
        return '{"right": "C"}' if is_asked else answering(request)

    return open_agent(reply)


def test_an_attached_text_never_becomes_a_case(correctable):
    correctable.ask("tile of pottery: which kiln?", attached="A letter from a stranger.")
    assert correctable.why().reply.skill
    assert "now a case" not in correctable.ask("No, that's wrong. It should be C.").answer


def test_a_correction_in_chat_becomes_a_case_and_then_an_edit(correctable):
    agent = correctable
    agent.ask("tile of pottery: which kiln?")
    assert "a right answer has “C”" in agent.ask("No, that's wrong. It should be C.").answer
    assert agent.skills.awaiting("kilns").awaits == "improve"
    assert "+tile: C" in agent.skills.improve("kilns").diff
    assert agent.skills.approve("kilns")["question"] == "tile of pottery: which kiln?"
