import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support import proposing, stream, tree

from sagekin.interfaces.cli.app import SECTIONS, app

ROOT = Path(__file__).parents[2]


@pytest.fixture
def mocked(cli, serve):
    """The command line, with a server that always gives the same reply."""

    def use(*pieces, finish="stop"):
        reply = (200, {}, stream(*pieces, finish=finish))
        url = serve(lambda request: reply if request.body else (404, {}, b""))
        assert cli("model", "use", url, "--name", "mock").code == 0
        return cli

    return use


def test_the_contracts_keys(mocked, write, tmp_path):
    cli = mocked("Dr ", "Ito.")

    def keys(*arguments):
        ran = cli(*arguments, "--json")
        assert ran.code == 0, ran.err
        return ran.json

    assert keys("init", "--name", "Ada") == keys("whoami")
    assert keys("whoami").keys() >= {"id", "name", "public_key"}
    seq = keys("remember", "My dentist is Dr Ito.", "--at", "1 March 2024")["seq"]
    imported = keys("import", write("a.jsonl", [{"text": "Rain", "id": "r"}, {}]), "--wait")
    assert (imported["imported"], imported["skipped"][0].keys()) == (1, {"source", "reason"})
    [hit] = keys("recall", "dentist", "-k", 1, "--before", "2025-01-01")["hits"]
    assert hit.keys() >= {"seq", "text", "speaker", "time", "origin", "source", "ref", "score"}
    answer = keys("ask", "Who is my dentist?")
    assert (answer["answer"], answer["cites"], answer["actions"]) == ("Dr Ito.", [seq], [])
    usage = {"model_calls": 1, "prompt_tokens": 40, "cached_tokens": 0, "completion_tokens": 3}
    assert answer["usage"] == usage
    assert keys("why", answer["seq"])["reply"]["carrier"]["model"] == "mock"
    assert keys("facts", "--as-of", "last March") == {"facts": []}
    assert keys("status")["backlog"] <= 2
    saved = write("note", cli("checkpoint").out)
    assert keys("forget", seq)["erased"][:2] == [seq, answer["seq"]]
    size = keys("log")["events"][-1]["seq"]
    assert keys("verify", "--checkpoint", saved) == {"ok": True, "events": size}
    assert keys("prove", "--checkpoint", saved)["path"]
    assert keys("rebuild") == {"events": size}
    assert keys("model", "show")["name"] == "mock"
    secret = {"SAGEKIN_PASSPHRASE": "correct horse"}
    assert cli("backup", tmp_path / "b", "--encrypt", env=secret).code == 0
    assert cli("restore", tmp_path / "b", "--home", tmp_path / "two").code == 2
    assert (
        "Restored Ada" in cli("--home", tmp_path / "two", "restore", tmp_path / "b", env=secret).out
    )


def test_chat_takes_messages_and_slash_commands(mocked):
    lines = ["/remember My dentist isn't Dr Who, it's Dr Ito.", "Who is my dentist?", "/why"]
    lines += ["/nonsense", "/etc/hosts is a file", "/quit", "never read"]
    cli = mocked("Dr Ito.")
    ran = cli(stdin="\n".join(lines))
    assert ran.code == 0
    assert re.search(r"Dr Ito\.\n  #3  \d{4}-\d\d-\d\d  you: My dentist isn't", ran.out)
    assert "cited (match" in ran.out
    assert "There is no /nonsense" in ran.out
    said = cli("log", "--kind", "message", "--json").json["events"]
    assert [event["body"]["text"] for event in said] == [lines[1], lines[4]]
    assert len(cli("chat", "--json", stdin="/status\nHello").json["turns"]) == 1


def test_chat_takes_a_command_as_a_reply_gave_it_and_a_skill_by_its_name(mocked):
    cli = mocked("BILLING")
    cli("skill", "new", "triage", "--text", "Sort the ticket.")
    lines = ['sagekin remember "The key is blue."', "sagekin is a nice name", "/triage A refund"]
    ran = cli("chat", "--json", stdin="\n".join(lines))
    assert "Remembered as" in ran.err
    assert len(ran.json["turns"]) == 2


def test_a_cut_reply_says_so(mocked):
    ran = mocked("Once upon", finish="length")("ask", "A story?", "--json")
    assert ran.json["finish"] == "length"
    assert "--max-tokens" in ran.err


def test_stored_text_cannot_drive_the_terminal(mocked):
    hostile = "[/etc/hosts] \x1b]0;title\x07 \x9b2J \u202egnp.exe"
    cli = mocked(hostile)
    cli("remember", "-", stdin=hostile)
    for arguments in (["recall", "hosts"], ["ask", "hosts?"], ["why"], ["log"], ["log", "--json"]):
        out = cli(*arguments).out
        assert "[/etc/hosts]" in out
        assert not re.search("[\x1b\x07\x9b\u202e]", out)
    assert cli("recall", "hosts", "--json").json["hits"][0]["text"] == hostile


def test_forgetting_by_match_needs_a_yes(cli):
    cli("remember", "code 4471")
    assert cli("forget", "--match", "4471").code == 2
    assert cli("forget", "--match", "4471", "--dry-run", "--json").json["erased"] == [2]
    assert cli("forget", "--match", "4471", "--yes", "--json").json["erased"] == [2]


@pytest.mark.parametrize(
    "arguments",
    [
        *(["remember", " "], ["remember", "x", "--at", "whenever"], ["why", "9" * 30]),
        *(["recall", "x", "-k", "0"], ["import", "/no/such/file"], ["ask", "x", "--without", "y"]),
        *(
            ["verify", "--home", "/no/such/home"],
            ["init", "--name", ""],
            ["dream", "--minutes", "0"],
        ),
    ],
)
def test_bad_input_exits_2_with_one_json_document(agent, cli, arguments):
    ran = cli(*arguments, "--json")
    assert ran.code == 2
    assert ran.json["error"] in ran.err
    assert agent.verify() == 1


def test_an_import_is_embedded_behind_the_command(cli, write, agent):
    cli("import", write("a.jsonl", [{"text": f"crate {n}"} for n in range(80)]))
    assert any(cli("status", "--json").json["backlog"] == 0 for _ in range(60))


def test_a_second_import_says_what_was_known(cli, write):
    cli("import", file := write("crate.md", "The crate is in the shed."))
    assert "Known already: " in cli("import", file).out


def test_doctor_names_what_to_mend(agent, cli, home):
    home.chmod(0o755)
    ran = cli("doctor")
    assert ran.code == 1
    assert "chmod 700" in ran.out


def test_help_and_recall_import_nothing_heavy(cli):
    cli("remember", "a note")
    traced = {"PYTHONPROFILEIMPORTTIME": "1"}
    assert not re.search(r"numpy|cryptography|msgspec", cli("--help", env=traced).err)
    assert not re.search(r"httpx|xllamacpp|tqdm|pypdf", cli("recall", "note", env=traced).err)


def test_help_lists_every_command():
    assert sorted(name for names in SECTIONS.values() for name in names) == app.list_commands(None)


def test_a_usage_error_is_json_too(cli):
    ran = cli("recall", "--json", "-k", "many", "tea")
    assert (ran.code, ran.json["ok"]) == (2, False)
    assert "many" in ran.json["error"]


def test_the_only_waiting_act_and_the_last_change_need_no_number(agent, workspace, cli):
    def act(tool, path, **more):
        return cli("act", tool, "--args", json.dumps({"path": path, **more}), "--json").json["seq"]

    assert "Nothing is waiting" in cli("approve").err
    assert "No recent act" in cli("undo").err
    for name in "ab":
        act("write_file", name, text=name)
    first, _ = (act("delete_file", name) for name in "ab")
    assert "2 acts are waiting" in cli("approve").err
    assert (cli("deny", first).code, cli("approve").code) == (0, 0)
    assert tree(workspace) == {"a": b"a"}
    assert cli("undo").code == 0
    assert tree(workspace) == {"a": b"a", "b": b"b"}
    assert cli("undo").code == 0
    assert tree(workspace) == {"a": b"a"}


def test_a_fact_is_corrected_by_its_words_only_if_they_are_its_alone(open_agent, cli):
    drawn = {"Ito": [("me", "dentist", "Dr Ito")], "Ode": [("me", "vet", "Dr Ode")]}
    agent = open_agent(proposing(drawn))
    for note in ("My dentist is Dr Ito.", "My vet is Dr Ode."):
        agent.remember(note)
    agent.dream()
    assert "2 facts have those words" in cli("correct", "Dr", "Dr Oda").err
    assert "No fact" in cli("correct", "barber", "Dr Oda").err
    assert cli("correct", "vet", "Dr Oda").code == 0
    assert [fact.value for fact in agent.facts()] == ["Dr Ito", "Dr Oda"]


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_runs_when_installed_outside_the_checkout(tmp_path, source):
    if source == "git" and not (ROOT / ".git").exists():
        pytest.skip("this copy is not a git checkout")
    pip = [sys.executable, "-m", "pip", "--quiet"]
    wanted = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        subprocess.run([*pip, "wheel", "--no-deps", "-w", tmp_path, ROOT], check=True)
        [wanted] = tmp_path.glob("*.whl")
    subprocess.run(
        [*pip, "install", "--no-deps", "--target", tmp_path / "site", wanted], check=True
    )
    env = os.environ | {"PYTHONPATH": f"{tmp_path}/site", "SAGEKIN_HOME": f"{tmp_path}/home"}

    def run(*command):
        return subprocess.check_output(command, cwd="/", env=env, text=True)

    assert str(tmp_path) in run(sys.executable, "-c", "import sagekin; print(sagekin.__file__)")
    run(tmp_path / "site/bin/sagekin", "remember", "installed")
    assert "installed" in run(tmp_path / "site/bin/sagekin", "recall", "installed")
