import json
import re
from base64 import b64decode

import pytest
from support import DONE, call, eventually, told

from sagekin import Agent, Case, Fleet, InputError
from sagekin.fleet import lessons, wire
from sagekin.fleet.messages import Ended
from sagekin.fleet.wire import Letter
from sagekin.record.checkpoint import Checkpoint
from sagekin.record.signatures import verify_signature


def archiving(folder):
    def reply(request):
        asked = request.messages[-1].content
        names = re.findall(r"Request: Archive (\w+\.txt)", asked)
        return call("move_file", source=names[0], target=folder) if names else DONE

    return reply


def archive(peer, name, **options):
    (peer.agent.workspace / name).write_text("x")
    return peer.agent.ask(f"Archive {name}.", new=True, **options).usage.model_calls


@pytest.mark.parametrize(
    ("target", "verdict"),
    [("attic/d.txt", "adopted"), ("./attic/", "adopted"), ("attic/e.txt", "rejected")],
)
def test_a_procedure_is_judged_by_where_a_file_goes_however_that_is_spelled(
    member, target, verdict
):
    ada, ben = member("ada", archiving("attic/")), member("ben", archiving(target))
    for name in ("a.txt", "b.txt", "c.txt"):
        archive(ada, name)
    archive(ben, "d.txt")
    sent = ada.fleet.share(str(ada.agent.procedures()[0].seq))
    ben.serve()
    assert [job.verdict for job in ada.fleet.wait(sent, 60)] == [verdict]


def test_a_procedure_is_tested_on_the_receivers_cases_and_moves_its_trust(member):
    ada, like = member("ada", archiving("attic/")), member("like", archiving("attic/"))
    unlike, new = member("unlike", archiving("cellar/")), member("new", archiving("attic/"))
    for name in ("a.txt", "b.txt", "c.txt"):
        archive(ada, name)
    archive(like, "d.txt"), archive(unlike, "d.txt")
    sent = ada.fleet.share(str(ada.agent.procedures()[0].seq))
    like.serve(), unlike.serve(), new.serve()
    assert [job.verdict for job in ada.fleet.wait(sent, 60)] == ["adopted", "rejected", "untested"]
    assert (archive(like, "e.txt"), archive(like, "f.txt", without=["procedures"])) == (0, 2)
    assert like.agent.acts()[-2].intent.tainted
    assert [each.fleet.census().members[0].trust for each in (like, unlike, new)] == [
        0.67,
        0.33,
        0.5,
    ]
    assert (archive(unlike, "e.txt"), archive(new, "e.txt")) == (2, 2)
    eventually(new.agent.procedures)


def obeying(request):
    return "billing" if "invoice" in request.messages[0].content else "other"


def test_a_skill_is_tried_on_our_cases_and_only_the_owner_adopts_it(member):
    ada, bo = member("ada"), member("bo", obeying).serve()
    ada.agent.skills.new("triage", "Sort tickets.", "An invoice is billing.")
    bo.agent.skills.new("triage", "Sort tickets.", "Guess.")
    bo.agent.skills.add_case("triage", Case("Where is my bill?", ("billing",)))
    [job] = ada.fleet.wait(ada.fleet.share("triage"), 60)
    assert (job.verdict, "On our cases" in job.result) == ("passed", True)
    assert "Guess." in bo.agent.skills.find("triage").body
    lessons.decide(bo.agent, lessons.offers(bo.agent.record)[0].seq, adopt=True)
    assert bo.agent.skills.evaluate("triage").passed == {"none": 0, "current": 1}


def saying(verdict):
    return json.dumps({"facts": "Because.", "statement_is": verdict})


def test_a_review_takes_one_seat_for_each_model_and_shows_the_disagreement(member):
    ada, seats = member("ada"), []
    for name, model, verdict in (("bo", "a", "true"), ("cy", "a", "true"), ("di", "b", "false")):
        seats.append(member(name, saying(verdict)))
        seats[-1].agent.use_model(f"ollama:{model}")
        seats[-1].serve()
    review = ada.fleet.review("The moon is a planet.")
    assert (review.disagreement, list(review.verdicts)) == (True, ["agree", "disagree"])
    signed = review.seats[1].signed
    letter = wire.opened(signed, json.loads(signed[64:])["subject"], Letter[Ended])
    assert (letter.sender, letter.body.verdict) == (seats[2].seat.keys.key, "disagree")


def test_a_seat_tries_the_edit_on_offer_and_then_the_last_one_made(member, cli):
    def proposing(request):
        edit = {"when": "an invoice", "then": "billing", "replaces": 0}
        return json.dumps(edit) if request.schema else obeying(request)

    ada, _ = member("ada", proposing), member("bo", obeying).serve()
    skills = ada.agent.skills
    skills.new("triage", "Sort tickets.", "Guess.")
    skills.add_case("triage", Case("Where is my bill?", ("billing",)))
    with pytest.raises(InputError, match="only one text"):
        ada.fleet.review(skill="triage")
    skills.ask("triage", "Where is my invoice?")
    skills.observe("triage", "Wrong queue.", expect=["billing"])
    assert skills.improve("triage").offer
    assert list(ada.fleet.review(skill="triage").verdicts) == ["agree"]
    skills.approve("triage")
    skills.rollback("triage")
    ran = cli("fleet", "review", "--skill", "triage", "--json", "--home", ada.agent.home)
    assert (ran.code, list(ran.json["verdicts"])) == (0, ["disagree"])


def test_a_skill_is_evaluated_on_another_members_model(member):
    ada, _ = member("ada"), member("bo", obeying).serve()
    ada.agent.skills.new("triage", "Sort tickets.", "An invoice is billing.")
    ada.agent.skills.add_case("triage", Case("Where is my bill?", ("billing",)))
    assert "1 fixed, 0 broken" in ada.result(ada.fleet.evaluate("triage")).result


@pytest.mark.parametrize(("notes", "fault"), [(0, "rolled back"), (20, "rewritten")])
def test_a_witness_catches_an_owner_who_changes_history(member, tmp_path, notes, fault):
    ada, bo = member("ada"), member("bo").serve()
    ada.agent.backup(tmp_path / "then")
    for text in ("I owe Bo ten.", "More."):
        ada.agent.remember(text)
        [attested] = ada.fleet.witness()
    checkpoint, signature = Checkpoint.parse(attested.note), b64decode(attested.note.split()[-1])
    signed = f"cosignature/v1\ntime {int.from_bytes(signature[4:12])}\n{checkpoint.text}"
    verify_signature(bo.agent.record.signer.public_key, signature[12:], signed.encode(), what="it")
    Agent.restore(tmp_path / "then", tmp_path / "again")
    with Agent.open(tmp_path / "again") as again, Fleet(again) as fleet:
        for _ in range(notes):
            again.remember("I owe nothing.")
        assert again.verify()
        assert fault in fleet.witness()[0].fault
    assert "changed its history" in told(bo.agent)[0]
    bo.node._reported = 0
    eventually(lambda: ada.row().accused_by)
