import threading
from contextlib import suppress

import pytest
from support import files_holding, killed, proposing

from sagekin import InputError, SagekinError, StorageError
from sagekin.record import Record, database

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


def test_forgetting_again_finishes_what_a_killed_process_began(agent, home):
    seq = agent.remember(CODE)
    killed(home, f"Agent.open(home).forget([{seq}])", at="sagekin.record.Record.scrub")
    assert files_holding(home, CODE)
    assert agent.forget(match=CODE).erased == ()
    assert not files_holding(home, CODE)


def test_the_end_of_one_scrub_does_not_cancel_the_next(open_agent, home, monkeypatch):
    one, other = open_agent(), open_agent()
    first, second = one.remember("first"), one.remember(CODE)
    scrub = one.record.scrub

    def crash():
        with suppress(ZeroDivisionError):
            other.forget([second])

    def overtaken():
        scrub()
        crashing.start()
        crashing.join(0.5)

    crashing = threading.Thread(target=crash)
    monkeypatch.setattr(one.record, "scrub", overtaken)
    monkeypatch.setattr(other.record, "scrub", lambda: 1 / 0)
    one.forget([first])
    crashing.join()
    assert files_holding(home, CODE)
    open_agent()
    assert not files_holding(home, CODE)


def test_a_scrub_that_cannot_be_done_yet_does_not_shut_the_home(
    open_agent, home, monkeypatch, caplog
):
    monkeypatch.setattr(database, "BUSY_SECONDS", 0.1)
    agent, reader = open_agent(), open_agent()
    seq = agent.remember(CODE)
    with reader.record.reading():
        assert reader.record.size == seq
        with pytest.raises(StorageError, match="old pages"):
            agent.forget([seq])
        assert open_agent().verify() == seq + 1
    assert "may still be in the home's files" in caplog.text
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
