import pytest
from support import files_holding, proposing

from sagekin import InputError, SagekinError
from sagekin.record import Record

CODE = "zqx4471kv"


def test_a_code_leaves_every_file_and_does_not_come_back(open_agent, write, home):
    extract = proposing({CODE: [("me", "door code", CODE)]})
    agent = open_agent(lambda request: extract(request) if request.schema else f"It is {CODE}.")
    text = f"The door code is {CODE}.\n\nThe bins go out on Monday."
    file = write("notes.md", text)
    agent.import_paths(file, wait=True)
    agent.dream()
    agent.ask("What is the door code?")
    agent.ask("Say that again.")
    saved = agent.checkpoint()
    bystander = open_agent()
    assert files_holding(home, CODE)

    result = agent.forget([agent.recall("door code", origin="document")[0].seq])
    assert not files_holding(home, CODE)
    assert str(file) in result.out_of_reach[0]
    agent.rebuild()
    assert agent.import_paths(file).imported == 0
    report = agent.import_paths(write("copy.txt", f"{text.upper()}\n\nNew."))
    assert "forgotten" in report.skipped[0].reason
    assert not files_holding(home, CODE)
    assert agent.facts(history=True) == []
    assert "Monday" in bystander.recall("bins")[0].text
    agent.verify(saved)


def test_a_match_ignores_case_and_accents_and_is_not_logged(agent, home):
    gone = [agent.remember("Lunch with Zoë Quillfeather"), agent.remember("ZOE\nQUILLFEATHER rang")]
    agent.remember("Lunch alone")
    assert agent.forget(match="zoe quillfeather", dry_run=True).erased == tuple(gone)
    assert files_holding(home, "quillfeather")
    assert agent.forget(match="zoe quillfeather").erased == tuple(gone)
    assert not files_holding(home, "quillfeath")
    assert agent.forget(gone).erased == ()


def test_old_backups_are_named_as_out_of_reach(agent, tmp_path):
    agent.backup(tmp_path / "before")
    seq = agent.remember(CODE)
    agent.backup(tmp_path / "after")
    beyond = " ".join(agent.forget([seq]).out_of_reach)
    assert f"{tmp_path}/after" in beyond
    assert f"{tmp_path}/before" not in beyond


def test_a_crash_before_the_files_are_scrubbed_is_made_good_on_opening(
    open_agent, home, monkeypatch
):
    agent = open_agent()
    seq = agent.remember(CODE)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Record, "scrub", lambda record: 1 / 0)
        agent.forget([seq])
    assert files_holding(home, CODE)
    open_agent()
    assert not files_holding(home, CODE)


def test_a_reply_under_way_cannot_write_the_text_back(open_agent, home):
    other = open_agent()
    seq = other.remember(f"The door code is {CODE}.")
    agent = open_agent(lambda request: other.forget([seq]) and CODE)
    with pytest.raises(SagekinError, match="just forgotten"):
        agent.ask("What is the door code?")
    assert not files_holding(home, CODE)


@pytest.mark.parametrize("options", [{"seqs": [2, 99]}, {"seqs": [1]}, {"match": " "}, {}])
def test_a_bad_request_erases_nothing(agent, options):
    agent.remember("stays")
    with pytest.raises(InputError):
        agent.forget(**options)
    assert agent.verify() == 2
