import random
import re
import threading
from contextlib import suppress

import pytest
from support import DONE, call, files_holding, held, killed, proposing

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


def test_a_match_never_changes_a_setting(agent):
    agent.set_profile(name="Old", zone="Europe/Paris")
    agent.set_profile(name="Kin", zone="Europe/Berlin")
    note = agent.remember("Flying to Berlin.")
    result = agent.forget(match="berlin")
    assert (result.erased, agent.profile.name) == ((note,), "Kin")
    assert "a setting (profile)" in result.out_of_reach[0]


def test_a_match_inside_a_word_is_shown_apart_and_can_be_left(agent, cli):
    whole, inside = agent.remember("Dr Ito's number."), agent.remember("A new monitor.")
    shown = cli("forget", "--match", "Ito", "--dry-run").out
    assert shown.index("Dr Ito") < shown.index("inside longer words") < shown.index("monitor")
    result = agent.forget(match="Ito", whole_words=True)
    assert (result.erased, result.inside_words) == ((whole,), (inside,))


@pytest.mark.parametrize("by_match", [True, False])
def test_a_code_in_a_list_stays_gone_when_the_list_grows(agent, write, home, by_match):
    agent.import_paths(write("a.md", f"- milk\n- code {CODE}"))
    agent.forget(match=CODE) if by_match else agent.forget([agent.recall("milk")[0].seq])
    edited = f"- door code {CODE}, new" if by_match else f"- code {CODE}"
    agent.import_paths(write("a.md", f"- milk\n{edited}\n- eggs"))
    assert held(agent) == ["- milk\n- eggs"]
    assert not files_holding(home, CODE)


@pytest.mark.parametrize("request_", ["What is the door code?", "Save the door code to a.txt"])
def test_text_that_is_forgotten_while_the_model_writes_is_not_written_again(
    open_agent, home, request_
):
    other = open_agent()
    replies = iter([call("recall", query="door code"), call("write_file", path="a.txt", text=CODE)])

    def reply(request):
        if CODE in str(request.messages):
            other.forget(match=CODE)
        return next(replies, DONE) if request.schema else f"It is {CODE}."

    agent = open_agent(reply)
    agent.remember(f"The door code is {CODE}.")
    with pytest.raises(SagekinError, match="forgotten"):
        agent.ask(request_)
    assert not files_holding(home, CODE)


def test_the_copy_of_a_utf16_file_that_is_kept_for_undo_is_matched(agent):
    agent.workspace.mkdir(exist_ok=True)
    (agent.workspace / "a.txt").write_bytes(f"Code {CODE}".encode("utf-16"))
    agent.approve(agent.act("delete_file", {"path": "a.txt"}).seq)
    assert "kept" in {e.kind for e in agent.record.get(agent.forget(match=CODE).erased)}


def test_a_note_takes_the_turns_that_saw_it_and_not_the_whole_conversation(open_agent, home):
    agent = open_agent(
        lambda request: (
            f"It is {CODE}." if "door" in request.messages[-1].content[-90:] else "Fine."
        )
    )
    note = agent.remember(f"The door code is {CODE}.")
    replies = [agent.ask("What is the door code?").seq]
    replies += [agent.ask(f"What is the capital of country number {n}?").seq for n in range(14)]
    erased = agent.forget([note]).erased
    assert replies[0] in erased and set(replies[7:]).isdisjoint(erased)
    assert not files_holding(home, CODE)
    assert agent.ask("What is the capital of Peru?").answer == "Fine."
    agent.verify()


def test_a_forgotten_fact_names_the_records_that_still_state_it(open_agent):
    agent = open_agent(proposing({"1111": [("me", "PIN", "1111")]}))
    agent.remember("My PIN is 1111.")
    agent.dream()
    [advice, *_] = agent.forget([agent.correct(agent.facts()[0].seq, "2222")]).out_of_reach
    agent.forget([int(seq) for seq in re.findall(r"\d+", advice)])
    assert not any(agent.forget(match=pin, dry_run=True).erased for pin in ("1111", "2222"))


WRITERS = {
    "a.md": lambda lines: "\n".join(f"- {line}" for line in lines),
    "a.csv": lambda lines: "name,remark\n" + "".join(f"Ana,{line}\n" for line in lines),
    "a.eml": lambda lines: "From: a@example.org\nSubject: Hello\n\n" + "\n".join(lines),
    "a.vcf": lambda lines: "".join(f"BEGIN:VCARD\nFN:Ana\nNOTE:{e}\nEND:VCARD\n" for e in lines),
    "chat.txt": lambda lines: "".join(f"14/03/2024, 10:02 - Ana: {line}\n" for line in lines),
    "a.ics": lambda lines: "BEGIN:VCALENDAR\n{}END:VCALENDAR\n".format(
        "".join(f"BEGIN:VEVENT\nDTSTART:20260615T150000Z\nSUMMARY:{e}\nEND:VEVENT\n" for e in lines)
    ),
}


@pytest.mark.parametrize("seed", range(5))
def test_in_any_life_what_is_forgotten_stays_gone_and_the_rest_stays(open_agent, write, home, seed):
    chance, agent = random.Random(seed), open_agent(lambda request: request.messages[-1].content)
    files = {name: [f"locker key {CODE}", "kettle"] for name in chance.sample(list(WRITERS), 3)}
    kept, paths = agent.remember("Tulips are planted."), {}

    def step():
        name = chance.choice(list(files))
        match chance.randrange(5):
            case 0:
                files[name].insert(chance.randrange(3), f"errand {chance.random()}")
                write(paths[name], WRITERS[name](files[name]))
            case 1:
                paths[name] = paths[name].rename(write(f"n/{chance.random()}/{name}", ""))
            case 2:
                agent.ask(chance.choice(["What is my locker key?", "brief me"]))
            case 3:
                agent.rebuild()
        agent.import_paths(folder)

    for name, lines in files.items():
        folder = paths.setdefault(name, write(f"n/{name}", WRITERS[name](lines))).parent
    for _ in range(5):
        step()
    agent.forget(match=CODE)
    for _ in range(5):
        step()
    before = held(agent, "text", "source", "origin", "line")
    agent.rebuild()
    assert held(agent, "text", "source", "origin", "line") == before
    assert not files_holding(home, CODE)
    assert agent.record.event(kept).body
    agent.verify()
