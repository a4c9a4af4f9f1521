"""Homes and backups as each release left them. `fixtures/make_home.py` adds a release's."""

import hashlib
import json
import tarfile
from pathlib import Path

import msgspec
import pytest
from contract.stored import kinds
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from fixtures.make_home import FORGOTTEN, LATER, NOW, PLACE, SECRET, emptied_place, model, readings
from support import files_holding, views

from sagekin import Agent, ScriptedCarrier

ARCHIVES = sorted(Path(__file__).with_name("fixtures").glob("home-*.tar.xz"))
WORK = PLACE / "work"
EARLY = "home-0.1.0.tar.xz"
"""From shortly before the first release. It has no second, busy home."""


def sealed(plain, passphrase):
    """As `backup --encrypt` has been released. A stored one would not compress."""
    salt, nonce = bytes(range(16)), bytes(range(12))
    key = hashlib.scrypt(passphrase.encode(), salt=salt, n=1 << 17, r=8, p=1, maxmem=1 << 28)
    header = b"sagekin sealed backup 1\n" + salt + nonce
    return header + AESGCM(key[:32]).encrypt(nonce, plain, None)


@pytest.fixture(params=ARCHIVES, ids=lambda archive: archive.name)
def known(request):
    if PLACE.resolve() != PLACE:
        pytest.skip(f"{PLACE} is behind a link here")
    with emptied_place(), tarfile.open(request.param) as tar:
        tar.extractall(PLACE, filter="tar")
        yield json.loads((PLACE / "known.json").read_text())


@pytest.fixture(params=["home", "backup", "sealed backup"])
def ada(request, known):
    home, file = PLACE / request.param.replace("backup", "restored"), PLACE / "backup.tar"
    if request.param == "sealed backup":
        file.write_bytes(sealed(file.read_bytes(), "correct horse"))
    if request.param != "home":
        Agent.restore(file, home, "correct horse")
    with Agent.open(home, create=False, carrier=ScriptedCarrier(model), clock=lambda: NOW) as agent:
        yield agent


def test_the_first_release_is_among_them():
    assert {EARLY, "home-0.1.0-final.tar.xz"} <= {archive.name for archive in ARCHIVES}


def check_contents(ada, known):
    me = ada.whoami()
    assert (me.id, me.name, me.workspace) == (known["id"], "Ada", str(WORK))
    assert [ada.verify(saved) for saved in known["checkpoints"]] == [ada.record.size] * 2
    assert ada.recall("Who looks after my teeth?")[0].text == "My dentist is Dr Ito."
    assert ada.recall("boiler")[0].source == str(WORK / "diary.md")
    assert {(f.value, f.valid_to and str(f.valid_to)) for f in ada.facts(history=True)} == {
        ("Dr Ito", None),
        ("Oslo", "2025-09-01"),
        ("Lima", None),
    }
    assert list(ada.instructions().values()) == ["Answer in English."]
    assert ada.why(known["reply"]).reply.text == "It is Dr Ito."
    assert {ada.record.event(seq).body for seq in known["erased"]} == {None}
    assert [(act.tool, act.status) for act in ada.acts()] == [
        ("move_file", "done"),
        ("write_file", "done"),
        ("delete_file", "pending"),
    ]
    assert [each.act.seq for each in ada.pending()] == [known["waiting"]]
    assert {each.entity: each.successes for each in ada.trust()}["write_file"] == 1
    assert ada.check("read_file", {"path": "private/a.txt"}).verdict == "deny"
    assert [job.next.isoformat() for job in ada.jobs()] == ["2026-06-22T08:00:00+02:00"]
    assert [(order.test, order.value) for order in ada.orders().values()] == [("above", -10)]
    assert [each.procedure.wording for each in ada.procedures()] == ["archive {file}"]
    assert ada.secrets_for("fetch") == {"API_KEY": SECRET}
    assert ada.tokens.find(known["token"]).scopes == ("read",)


def test_it_opens_whole_rebuilds_and_goes_on_working(ada, known):
    check_contents(ada, known)
    before = views(ada)
    ada.rebuild()
    assert views(ada) == before
    check_contents(ada, known)

    assert ada.undo(known["written"]).status == "undone"
    assert (WORK / "plan.md").read_text() == "plan.md as it was\n"
    assert (ada.approve(known["waiting"]).status, (WORK / "old.log").exists()) == ("done", False)
    (WORK / "second.txt").touch()
    assert ada.ask("Archive second.txt", new=True).usage.model_calls == 0
    assert (WORK / "attic/second.txt").exists()
    assert ada.import_paths(WORK / "diary.md").imported == 0  # It only gains its structure.
    assert ada.import_paths(WORK / "diary.md").unchanged_files == 1
    (WORK / "diary.md").write_text(f"The boiler is in the attic.\n\n{FORGOTTEN}\n\nIt rained.\n")
    report = ada.import_paths(WORK / "diary.md")
    assert (report.imported, report.superseded) == (1, 1)
    ada.remember(f"The key is {SECRET}.")
    ada.forget(match="Dr Ito")
    assert [fact.value for fact in ada.facts()] == ["Lima"]
    for text in (FORGOTTEN, SECRET, "My dentist is Dr Ito."):
        assert not files_holding(ada.home, text)
    ada.law.remove(*ada.law.show().rules)
    assert ada.check("read_file", {"path": "private/a.txt"}).verdict == "allow"
    ada.rotate_key()
    assert ada.verify(known["checkpoints"][0]) == ada.record.size


def as_far_as(then, now):
    """`now`, without the keys that have been added since."""
    if isinstance(then, dict) and isinstance(now, dict) and then:
        return {key: as_far_as(then[key], now[key]) for key in then if key in now}
    if isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        return list(map(as_far_as, then, now))
    return now


def tables(agent):
    with agent.record.reading() as db:
        return {
            sql and " ".join(sql.split()) for (sql,) in db.execute("SELECT sql FROM sqlite_master")
        }


@pytest.mark.parametrize(
    "known", [each for each in ARCHIVES if each.name != EARLY], indirect=True, ids=lambda a: a.name
)
def test_a_busy_home_reads_as_it_did_and_finishes_what_was_waiting(known, agent):
    then, classes = json.loads((PLACE / "busy/readings.json").read_text()), kinds()
    home, carrier = PLACE / "busy/home", ScriptedCarrier(model)
    with Agent.open(home, create=False, carrier=carrier, clock=lambda: LATER) as bo:
        for event in bo.record.get(range(1, bo.verify() + 1)):
            body = json.loads(event.body)
            again = json.loads(msgspec.json.encode(event.read(classes[event.kind])))
            assert as_far_as(body, again) == body
        assert tables(bo) >= tables(agent), "A view has changed, and its version has not."
        assert as_far_as(then, readings(bo)) == then
        bo.rebuild()
        assert as_far_as(then, readings(bo)) == then

        bo.skills.approve("triage")
        assert "URGENT" in bo.skills.find("triage").body
        [waiting] = bo.pending()
        assert bo.approve(waiting.act.seq).status == "done"
        assert [answer.finish for answer in bo.resume()] == ["stop"]
