import json
import time

import pytest
from support import eventually, files_holding, sent

from sagekin import Agent, InputError, ModelError, Terms
from sagekin.fleet import wire
from sagekin.fleet.jobs import Result
from sagekin.fleet.messages import Begun, Job, Ping, Use
from sagekin.fleet.wire import Keys

GRANT = Terms(members=True)


def test_members_get_python_and_anything_more_needs_a_grant(member):
    ada, bo = member("ada"), member("bo")
    (bo.agent.workspace / "docs").mkdir()
    for name in ("a.txt", "docs/b.txt"):
        (bo.agent.workspace / name).write_text("plums")
    bo.agent.law.use_preset("trusting")
    bo.agent.law.enact("allow", "read", "docs", GRANT)
    bo.serve()
    for tool, args, outcome, text in [
        ("python", {"code": "6 * 7"}, "done", "42"),
        ("python", {"code": "1 / 0"}, "failed", "ZeroDivision"),
        ("read_file", {"path": "docs/b.txt"}, "done", "plums"),
        ("read_file", {"path": "a.txt"}, "refused", "--members"),
        ("python", {"code": "1", "files": ["a.txt"]}, "refused", "--members"),
        ("recall", {"query": "plums"}, "refused", "--members"),
        ("run", {"command": "touch made"}, "refused", "--members"),
        ("nothing", {}, "refused", "no tool"),
    ]:
        job = ada.result(ada.fleet.submit(tool, args))
        assert (job.outcome, job.worker, text in job.result) == (outcome, bo.id, True)
    assert not (bo.agent.workspace / "made").exists()
    assert all(
        b"plums" not in each.data
        for each in ada.seat.link.read(ada.seat.subject("news", ">"), 0, 99)
    )
    ada.fleet.amend("forbid", "python")
    assert "society" in ada.result(ada.fleet.submit("python", {"code": "1"})).result
    with pytest.raises(InputError, match="at most"):
        ada.fleet.submit("python", {"code": "x" * 600_000})


def test_memory_stays_at_home_unless_the_law_shares_it(member):
    ada, bo = member("ada").serve(), member("bo", "Well.").serve()
    bo.agent.remember("The safe's code is 4711.")
    assert ada.result(ada.fleet.ask("What is the safe's code?")).worker == bo.id
    assert ("4711" in sent(bo.agent), bo.agent.log(kinds=["message"])) == (False, [])
    bo.agent.law.enact("allow", "recall", terms=GRANT)
    assert ada.result(ada.fleet.ask("What is the safe's code?")).result.startswith("Well.")
    assert "4711" in sent(bo.agent)


def test_jobs_go_to_a_member_that_can_and_avoid_one_that_is_distrusted(member):
    ada, bo, cy = member("ada"), member("bo"), member("cy")
    cy.agent.law.enact("allow", "lab", terms=GRANT)
    bo.serve(), cy.serve()
    run = ada.result(ada.fleet.lab("FrozenLake-v1", 10))
    assert (run.worker, "success_rate" in json.loads(run.result)) == (cy.id, True)
    assert ada.result(ada.fleet.lab("os:x", 10)).outcome == "failed"
    judged = ada.fleet.wait(ada.fleet.queue([Ping()], to="bo"))[0]
    ada.fleet.feedback(judged.id, good=False)
    assert {job.worker for job in ada.fleet.wait(ada.fleet.queue([Ping()] * 20))} == {bo.id, cy.id}

    def breaks(request):
        raise ModelError("Out of memory.")

    di = member("di", breaks).serve()
    assert [ada.result(ada.fleet.ask("Hi", to="di")).outcome for _ in range(3)] == ["broke"] * 3
    assert di.id not in {ada.result(ada.fleet.ask("Hi")).worker for _ in range(6)}


def test_a_dead_workers_job_is_redone_unless_that_is_unsafe(member):
    ada, dead, cy = member("ada"), member("dead"), member("cy")
    cy.agent.law.enact("allow", "write", terms=GRANT)
    safe = ada.fleet.submit("python", {"code": "1"})
    unsafe = ada.fleet.submit("append_file", {"path": "a.txt", "text": "x"})
    for job, lane in ((safe, "python"), (unsafe, "anyone")):
        delivery = dead.seat.link.take(dead.seat.subject("jobs", lane), 10)
        subject = dead.seat.subject("claims", ada.seat.keys.key, job)
        begun = dead.seat.keys.signed(subject, Begun(job, delivery.seq, job == safe))
        dead.seat.link.store_after(0, subject, begun)
    assert [job.status for job in ada.fleet.jobs()] == ["running"] * 2
    cy.serve()
    redone, lost = ada.fleet.wait([safe, unsafe], 60)
    assert (redone.status, redone.worker, lost.outcome, lost.worker) == (
        "done",
        cy.id,
        "unknown",
        dead.id,
    )
    assert not (cy.agent.workspace / "a.txt").exists()


def test_a_refusal_is_not_final_while_a_member_that_may_allow_it_is_busy(member):
    ada, bo, cy = member("ada"), member("bo"), member("cy")
    bo.agent.law.enact("allow", "run", "sleep", GRANT)
    cy.agent.law.enact("allow", "run", "true", GRANT)
    cy.agent.law.enact("forbid", "run", "sleep")
    bo.serve(), cy.serve()
    jobs = ada.fleet.wait(ada.fleet.queue([Use("run", {"command": "sleep 1"})] * 3), 60)
    assert [(job.status, job.result) for job in jobs] == [("done", "")] * 3
    refused = ada.result(ada.fleet.submit("run", {"command": "sleep 1"}, to="cy"))
    assert refused.result == "Its worker's owner does not allow that."
    assert ada.result(ada.fleet.submit("run", {"command": "ls"})).outcome == "refused"
    last = ada.fleet.submit("run", {"command": "sleep 1"}, to="bo")
    eventually(lambda: ada.fleet.jobs(named=[last])[0].worker)
    bo.stop()
    assert ada.result(last).status == "done"
    orphan = ada.fleet.submit("python", {"code": "1"}, to="bo")
    ada.fleet.remove("bo")
    assert ada.result(orphan).status == "failed"


def test_a_long_job_keeps_its_worker(member):
    ada, bo, cy = member("ada"), member("bo").serve(), member("cy").serve()
    assert ada.result(ada.fleet.submit("python", {"code": "import time; time.sleep(3)"})).result
    assert len(bo.agent.acts() + cy.agent.acts()) == 1


def test_offline_it_works_alone_and_then_catches_up_with_one_result_each(member, broker, caplog):
    ada, _ = member("ada"), member("bo").serve()
    before = ada.fleet.queue([Ping()] * 30)
    broker.stop()
    during = ada.fleet.queue([Ping()] * 30)
    assert ada.fleet.broker in caplog.text
    assert ada.agent.ask("Hello").answer == "Noted."
    broker.start()
    assert {job.status for job in ada.fleet.wait(before + during, 60)} == {"done"}
    ended = [e.parents for e in ada.agent.log(999, kinds=[Result.KIND])]
    assert len(ended) == len(set(ended)) == 60


def test_bad_messages_are_dropped_and_counted(member):
    ada, bo, gone = member("ada"), member("bo").serve(), member("gone")
    ada.fleet.remove("gone")
    subject, stranger = ada.seat.subject("jobs", "python"), Keys(lambda purpose: bytes(32))

    def job(nth, expires=1e11):
        return Job(f"{nth}-00000000", Use("python", {"code": "1"}), expires)

    good = ada.seat.keys.signed(subject, job(1))
    messages = [good, good, b"{}", good.replace(b'"1"', b'"2"'), bytes(wire.MAX_MESSAGE + 1)]
    messages += [gone.seat.keys.signed(subject, job(2)), stranger.signed(subject, job(3))]
    messages += [ada.seat.keys.signed(subject, body) for body in (job(4, time.time()), "junk")]
    messages += [ada.seat.keys.signed("elsewhere", job(5))]
    ada.seat.link.store([(subject, data, str(nth)) for nth, data in enumerate(messages)])
    counts = dict.fromkeys(["oversized", "removed", "stranger", "expired", "malformed"], 1)
    eventually(lambda: bo.row().dropped == counts | {"replayed": 2, "unsigned": 2})
    assert len(bo.agent.acts()) == 1


def test_a_small_member_borrows_a_model_and_no_call_can_be_replayed(member):
    ada, bo = member("ada"), member("bo", "Your dentist is Dr Ito.").serve()
    overheard = []
    ada.seat.link.listen(ada.seat.subject("call", ">"), lambda *heard: overheard.append(heard))
    with Agent.open(ada.agent.home) as small:
        small.remember("My dentist is Dr Ito.")
        small.use_model("fleet:bo")
        assert small.ask("Who is my dentist?").cites
        assert small.why().reply.carrier.where.startswith("fleet:bo")
        assert not any(b"dentist" in data for _, data in overheard)
        assert bo.agent.recall("dentist") == []
        ada.seat.link.send(*overheard[-1])
        eventually(lambda: bo.seat.progress().dropped or bo.node._seat.advance().dropped)
        assert len(bo.agent.carrier.requests) == 1
        bo.agent.law.enact("forbid", "answer")
        with pytest.raises(ModelError, match="does not allow"):
            small.ask("And now?")


def test_a_forgotten_question_is_withdrawn_before_its_member_is_back(member, tmp_path):
    ada, bo = member("ada"), member("bo")
    kept = ada.fleet.ask("Is it raining?", to="bo")
    ada.fleet.ask("Is zqx4471 the code?", to="bo")
    assert files_holding(tmp_path / "hub", "zqx4471")
    assert "the fleet's broker" in ada.agent.forget(match="zqx4471").out_of_reach[0]
    assert [job.id for job in ada.fleet.jobs()] == [kept]
    [queued] = ada.seat.link.read(ada.seat.subject("jobs", f"to-{bo.seat.keys.key}"), 0, 9)
    assert b"raining" in queued.data
    eventually(lambda: not files_holding(tmp_path / "hub", "zqx4471"), 5)
