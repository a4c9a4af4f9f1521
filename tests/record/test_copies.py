import json
from dataclasses import replace

import pytest
from support import files_holding, killed, views

from sagekin import Agent, InputError, VerificationError


@pytest.mark.parametrize("passphrase", [None, "correct horse"])
def test_a_backup_moves_the_whole_agent(agent, tmp_path, passphrase):
    agent.remember("My dentist is Dr Ito.")
    agent.embed()
    before, saved = views(agent), agent.checkpoint()
    file = agent.backup(tmp_path / "backup", passphrase)
    assert bool(files_holding(file, "dentist")) == (passphrase is None)
    restored = Agent.restore(file, tmp_path / "second", passphrase)
    assert restored == replace(agent.whoami(), workspace=str(tmp_path / "second-workspace"))
    with Agent.open(tmp_path / "second") as second:
        assert views(second) == before
        second.remember("And it goes on.")
        assert second.verify(saved) == 3


def test_a_bad_backup_or_a_taken_home_changes_nothing(agent, home, tmp_path, write):
    agent.remember("My dentist is Dr Ito.")
    plain = agent.backup(tmp_path / "plain").read_bytes()
    sealed = agent.backup(tmp_path / "sealed", "right")
    for file, passphrase, error, words in [
        (sealed, "wrong", InputError, "passphrase is wrong"),
        (sealed, None, InputError, "is encrypted"),
        (write("cut", plain[:9000]), None, InputError, "not a whole"),
        (write("edited", plain.replace(b"Dr Ito", b"Dr Who")), None, VerificationError, "#2"),
    ]:
        with pytest.raises(error, match=words):
            Agent.restore(file, tmp_path / "second", passphrase)
        assert list((tmp_path / "second").iterdir()) == []
    with pytest.raises(InputError, match="holds an agent"):
        Agent.restore(tmp_path / "plain", home)
    with pytest.raises(InputError, match="inside the home"):
        agent.backup(home / "backup")


def test_a_restore_that_was_killed_leaves_no_copy_for_forget_to_miss(agent, tmp_path):
    seq, second = agent.remember("My dentist is Dr Ito."), tmp_path / "second"
    file = agent.backup(tmp_path / "backup")
    killed(second, f"Agent.restore({str(file)!r}, home)", at="sagekin.record.audit.verify")
    assert files_holding(second, "Dr Ito")
    Agent.restore(file, second)
    with Agent.open(second) as restored:
        restored.forget([seq])
    assert not files_holding(second, "Dr Ito")


def test_an_export_is_plain_and_imports_again(agent, tmp_path):
    text = "line\u2028one\n```\n# <script>two</script>"
    agent.remember(text, at="2024-03-01T10:00:00+09:00")
    agent.forget([agent.remember("gone")])
    agent.export(tmp_path / "out")
    [line] = (tmp_path / "out/records.jsonl").read_text().splitlines()
    assert json.loads(line)["text"] == text
    assert f"{text}\n````\n" in (tmp_path / "out/records.md").read_text()
    with Agent.open(tmp_path / "second") as second:
        second.import_paths(tmp_path / "out/records.jsonl")
        [hit] = second.recall("two")
        assert (hit.text, hit.time) == (text, "2024-03-01T10:00:00+09:00")
    with pytest.raises(InputError, match="exists already"):
        agent.export(tmp_path / "out")
