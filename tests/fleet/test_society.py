import json
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import eventually, files_holding, free_port, serving

from sagekin import DeniedError, Fleet, InputError, VerificationError
from sagekin.actions.law.rules import Rule
from sagekin.fleet import wire
from sagekin.fleet.society import Amendment, Entry
from sagekin.fleet.wire import DroppedError, Keys, Letter


def test_two_agents_found_join_and_work_from_the_command_line(cli, broker, tmp_path, home):
    def there(*arguments):
        return cli(*arguments, "--home", tmp_path / "two", "--json")

    try:
        assert cli("society", "create", "Grove").code == 0
        token = cli("society", "invite", "--json").json["token"]
        with serving(tmp_path / "two"):
            assert there("society", "join", f" {token[:50]}\n{token[50:]}").code == 0
            job = cli("fleet", "submit", "python", "--args", '{"code": "6 * 7"}', "--json").json
            [done] = eventually(
                lambda: [j for j in cli("fleet", "jobs", "--json").json["jobs"] if j["result"]]
            )
            assert "1 of 2 online" in cli("fleet", "census").out
        assert (done["id"], done["status"], done["result"]) == (job["id"], "done", "42")
        assert done["worker"] == there("whoami").json["id"]
        assert there("society", "invite").code == 3
        assert "joined" in cli("society", "ledger").out
        password = (home / "broker/nats.conf").read_text().split('"')[-2]
        assert files_holding(tmp_path / "two", password) == []
        assert cli("society", "amend", "forbid", "read", "secrets").code == 2
        cli("society", "appoint", done["worker"], "founder"), cli("society", "leave")
        assert "earlier society's broker" in cli("society", "create", "New").err
        assert len(there("fleet", "census").json["members"]) == 1
    finally:
        cli("society", "stop-broker")


def test_an_unreachable_broker_is_named_without_its_password(cli):
    where = f"127.0.0.1:{free_port()}"
    ran = cli("society", "create", "Grove", "--broker", f"nats://me:hunter2@{where}")
    assert (ran.code, where in ran.err, "hunter2" in ran.err) == (1, True, False)
    assert cli("fleet", "jobs").code == cli("society", "join", "sgs_abc").code == 2


def test_an_invitation_works_once_and_expires(member):
    ada = member("ada")
    token, stale = ada.fleet.invite(), ada.fleet.invite(lasting="0.01s")
    with ThreadPoolExecutor() as pool:
        tries = [pool.submit(member, name, token=token) for name in ("bo", "cy", "di")]
    assert ["been used" in str(each.exception()) for each in tries].count(False) == 1
    time.sleep(0.02)
    with pytest.raises(DeniedError, match="expired"):
        member("ed", token=stale)
    assert len(ada.fleet.society().members) == 2


def test_authority_only_narrows(member):
    ada, bo = member("ada"), member("bo", role="steward", only=["python"])
    for beyond in (
        lambda: bo.fleet.invite("lawmaker", ["python"]),
        lambda: bo.fleet.invite(),
        lambda: bo.fleet.amend("forbid", "run"),
        lambda: bo.fleet.appoint("bo", "founder"),
        lambda: bo.fleet.remove("ada"),
        lambda: bo.fleet.ask("Hello?"),
        ada.fleet.leave,
    ):
        with pytest.raises(DeniedError):
            beyond()
    token = bo.fleet.invite(only=["python"])
    ada.fleet.remove("bo")
    with pytest.raises(DeniedError, match="no longer a member"):
        member("cy", token=token)


def test_an_entry_beyond_its_authors_role_changes_nothing(member):
    ada, bo = member("ada"), member("bo")
    ledger, rule = (
        bo.seat.society.ledger,
        Rule("file", "x", cedar="forbid(principal,action,resource);"),
    )
    forged = bo.seat.keys.signed(ledger, Entry(bo.seat.society.head, Amendment(rule)))
    bo.seat.link.store([(ledger, forged, "a"), (ledger, b"junk", "b")])
    assert ada.fleet.society().rules == {}
    assert ada.seat.progress().dropped == {"unlawful": 1, "unsigned": 1}
    ada.fleet.appoint("bo", "lawmaker")
    assert bo.fleet.amend("forbid", "run") == 5


def test_the_stricter_law_holds_even_offline_until_it_leaves(member, broker):
    ada, bo = member("ada"), member("bo")
    ada.fleet.amend("forbid", "write", "*.pem")
    entry = ada.fleet.amend("ask", "read")
    ada.fleet.amend_in_cedar("permit (principal, action, resource);", "lax.cedar")
    with pytest.raises(InputError, match="not valid law"):
        ada.fleet.amend_in_cedar("forbid", "broken.cedar")
    bo.agent.law.enact("allow", "write")

    def verdicts():
        acts = [("write_file", {"path": "k.pem", "text": ""}), ("read_file", {"path": "a"})]
        return [bo.agent.check(*act).verdict for act in [*acts, ("run", {"command": "ls"})]]

    bo.fleet.society()
    assert verdicts() == ["deny", "ask", "ask"]
    ada.fleet.repeal(entry)
    bo.fleet.society()
    broker.stop()
    bo.agent.forget(match=".pem")
    bo.agent.rebuild()
    assert verdicts() == ["deny", "allow", "ask"]
    bo.fleet.leave()
    assert verdicts() == ["allow", "allow", "ask"]


def test_a_broker_that_rolls_the_ledger_back_is_caught(member, broker, tmp_path):
    ada, _ = member("ada"), member("bo")
    broker.stop()
    shutil.copytree(tmp_path / "hub", tmp_path / "then")
    broker.start()
    ada.fleet.remove("bo")
    broker.stop()
    shutil.rmtree(tmp_path / "hub")
    (tmp_path / "then").rename(tmp_path / "hub")
    broker.start()
    with Fleet(ada.agent) as fleet, pytest.raises(VerificationError, match="rolled back"):
        fleet.society()
    with Fleet(ada.agent) as fleet:
        fleet.leave()


@given(st.integers(0), st.integers(1, 255))
def test_no_byte_of_a_signed_or_sealed_message_can_change(at, flip):
    keys = Keys(lambda purpose: purpose.encode().ljust(32))
    for data, read in (
        (keys.signed("s", "hello"), lambda d: wire.opened(d, "s", Letter[str]).body.encode()),
        (wire.seal(keys.box, b"hello"), keys.unseal),
    ):
        assert read(data) == b"hello"
        changed = bytearray(data)
        changed[at % len(data)] ^= flip
        with pytest.raises(DroppedError):
            read(bytes(changed))


def test_the_web_api_gives_the_census(member, hosted):
    ada, bo = member("ada"), member("bo").serve()
    rows = json.loads(hosted(ada.agent).get("/api/fleet").text)["census"]["members"]
    assert [(row["id"], row["online"]) for row in rows] == [(ada.id, False), (bo.id, True)]
