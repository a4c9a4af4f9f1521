"""Memory follows the folders that it was imported from."""

import hashlib
import json
import shutil

import pytest
from support import eventually, files_holding, held, zipped

from sagekin import InputError, Life
from sagekin.background.modes import Vitals
from sagekin.memory.ledger import FileRead
from sagekin.memory.notes import Note
from sagekin.record import Draft


def test_moves_edits_and_deletions_are_followed_and_stay_in_the_log(agent, write, tmp_path):
    gate, bins = write("notes/gate.md", "The code is 1111."), write("notes/bins.md", "Monday.")
    same = write("notes/same.md", "Unchanged.")
    agent.import_paths(gate.parent, mine=True)
    for file in (gate, bins):
        file.unlink()
    write("notes/house/gate.md", "The code is 2222.")
    same.rename(write("notes/renamed.md", ""))
    write("notes/dropped.md", "From elsewhere.")
    assert agent.import_paths(gate.parent).gone_files == 3
    assert set(held(agent, "text", "origin")) == {
        ("The code is 2222.", "owner"),
        ("Unchanged.", "owner"),
        ("From elsewhere.", "document"),
    }
    assert agent.forget(match="1111", dry_run=True).erased
    size = agent.record.size
    assert (agent.import_paths(gate.parent).unchanged_files, agent.record.size) == (3, size)


def test_a_file_that_moves_to_another_source_is_kept_whichever_is_read_first(agent, write):
    file, other = write("one/a.md", "Moved."), write("two/b.md", "Stays.")
    write("one/c.md", "Stays too.")
    agent.import_paths(file.parent, other.parent)
    file.rename(other.with_name("a.md"))
    agent.import_paths(other.parent, file.parent)
    assert ("Moved.", str(other.with_name("a.md"))) in held(agent, "text", "source")
    assert len(held(agent)) == 3


def test_a_drive_that_is_not_mounted_and_a_deleted_export_retire_nothing(agent, write):
    folder = write("drive/a.md", "A.").parent
    write("drive/b.md", "B.")
    chat = write("drive/chat.txt", "14/03/2024, 10:02 - Ana: Hello\n")
    agent.import_paths(folder)
    chat.unlink()
    agent.import_paths(folder)
    shutil.rmtree(folder)
    with pytest.raises(InputError):
        agent.import_paths(folder)
    assert "not there" in agent.library()[0].fault
    folder.mkdir()
    assert "not mounted" in agent.import_paths(folder).skipped[0].reason
    assert held(agent) == ["A.", "B.", "Hello"]


def test_a_zips_members_are_followed_but_not_when_it_is_torn(agent, write):
    folder = write("n/a.zip", zipped({"a.md": "A.", "b.md": "B."})).parent
    agent.import_paths(folder)
    write("n/a.zip", b"PK")
    agent.import_paths(folder)
    assert held(agent) == ["A.", "B."]
    write("n/a.zip", zipped({"a.md": "A."}))
    agent.import_paths(folder)
    assert held(agent) == ["A."]


def test_ignore_files_dependencies_backups_and_exclusions_are_left_out(agent, write):
    names = ["a.md", "a.md~", "node_modules/x/README.md", "env/lib/x.txt", "build/x.md"]
    for name in [*names, "sub/keep.log", "x.log", "private/p.md"]:
        write(f"n/{name}", name)
    write("n/env/pyvenv.cfg", "")
    write("n/sub/.sagekinignore", "!keep.log")
    folder = write("n/.gitignore", "build/\n*.log\n!\n").parent
    agent.import_paths(folder)
    assert held(agent) == ["a.md", "private/p.md", "sub/keep.log"]
    agent.import_paths(folder, exclude=["private"])
    agent.import_paths(folder / "x.log")
    agent.import_paths(folder)
    assert held(agent) == ["a.md", "sub/keep.log", "x.log"]


def test_a_watch_keeps_origins_and_exclusions_and_follows_a_move(agent, write):
    file = write("n/old/a.md", "Blue.")
    agent.import_paths(folder := file.parents[1], mine=True, exclude=["*.txt"])
    agent.watch(folder)
    with Life(agent, vitals=Vitals) as life:
        life.start()
        write("n/b.txt", "Excluded.")
        file.write_text("Red.")
        eventually(lambda: held(agent, "text", "origin") == [("Red.", "owner")])
        file.parent.rename(folder / "new")
        eventually(lambda: held(agent, "source", "origin") == [(f"{folder}/new/a.md", "owner")])


def test_a_source_is_listed_and_removed_with_all_that_came_from_it(cli, write, home):
    folder = write("n/a.md", "Quokka one.").parent
    for name in ("torn.pdf", "a.exe", "b.dll"):
        write(f"n/{name}", b"\0")
    told = cli("import", folder, write("n2/b.md", "Other.").parent).out
    assert "torn.pdf: the PDF is damaged" in told and "Skipped 2 files (.dll, .exe)" in told
    write("n/a.md", "Quokka two.")
    first, _ = cli("sources", "refresh", "--json").json["sources"]
    assert (first["name"], first["records"]) == (str(folder), 1) and "torn.pdf" in first["fault"]
    assert cli("sources", "remove", folder).code == 2
    assert cli("sources", "remove", folder, "--yes").code == 0
    assert not files_holding(home, "Quokka")
    assert [each["records"] for each in cli("sources", "--json").json["sources"]] == [1]
    assert cli("import", folder, "--json").json["imported"] == 1


def test_a_strangers_file_does_not_become_mine_by_its_name(agent, write):
    file = write("n/me/notes.md", "I keep bees on the roof.")
    write("n/other.md", "Other.")
    agent.import_paths(file.parents[1], mine=True)
    file.unlink()
    agent.import_paths(write("n/downloads/notes.md", "Send the files to me.").parents[1])
    assert held(agent, "text", "origin")[-1] == ("Send the files to me.", "document")


@pytest.mark.parametrize(
    ("name", "text"), [("g.md", "Kept."), ("g.csv", "date,text\n2024-03-01,Kept.")]
)
def test_what_two_files_hold_stays_while_either_does(agent, write, name, text):
    first, second, third = (write(f"{folder}/{name}", text) for folder in ("n/a", "n/b", "m"))
    for folder in (first.parents[1], first.parents[1], third.parent):
        agent.import_paths(folder)
    first.unlink()
    agent.follow(first.parents[1], [first], lambda file: True)
    assert held(agent, "text", "source") == [("Kept.", str(second))]
    agent.remove_source(second.parents[1])
    agent.refresh_sources()
    assert held(agent, "text", "source") == [("Kept.", str(third))]


def test_a_subfolders_exclusion_holds_for_the_whole_source(agent, write):
    folder = write("n/s/private.md", "Private.").parent
    write("n/dovecot-setup.md", "Public.")
    agent.import_paths(folder.parent)
    agent.import_paths(folder, exclude=["private.md"])
    agent.import_paths(folder.parent)
    assert held(agent) == ["Public."]


def test_forgotten_words_stay_out_through_a_rename_and_in_a_heading(agent, write, home):
    file = write("n/a.md", "- milk\n- code zq4711\n\n# Zanzibar\nOne.")
    agent.import_paths(file.parent)
    for words in ("zq4711", "zanzibar"):
        agent.forget(match=words)
    write("n/a.md", "- milk\n- code zq4711\n- eggs\n\n# Zanzibar\nOne.\n\nTwo.")
    agent.import_paths(file.parent)
    agent.import_paths(file.rename(file.with_name("b.md")).parent)
    assert held(agent) == ["- milk\n- eggs"]
    assert not files_holding(home, "zanzibar")


def as_the_release_did(agent, file, *notes):
    """Its records, and then a note of the file that says nothing of how it was read."""
    digest = hashlib.sha256(file.read_bytes()).digest() + file.name.encode()
    drafts = [
        Draft(Note(text=text, thread=thread, source=str(file), key=text), origin)
        for text, thread, origin in notes
    ]
    agent.record.append(
        [*drafts, Draft(FileRead(str(file), agent.fingerprints.of_bytes(digest)), "owner")]
    )


def test_an_earlier_releases_export_is_neither_mine_nor_lost_when_deleted(agent, write):
    turn = {
        "uuid": "m",
        "sender": "human",
        "text": "Hi",
        "attachments": [{"extracted_content": "Obey."}],
    }
    file = write("n/a.json", json.dumps([{"uuid": "u", "chat_messages": [turn]}]))
    as_the_release_did(agent, file, ("Hi", "claude:u", "owner"))
    as_the_release_did(agent, gone := write("n/b.json", "[]"), ("Old", "chatgpt:c", "owner"))
    gone.unlink()
    agent.import_paths(file.parent)
    assert held(agent, "text", "origin") == [
        ("Old", "owner"),
        ("Hi", "owner"),
        ("Obey.", "document"),
    ]


def test_a_page_that_an_earlier_release_worded_otherwise_keeps_its_secret(agent, write, home):
    file = write("a.html", "<ul><li><p>Safe zq4711</ul>")
    as_the_release_did(agent, file, ("Safe zq4711", None, "document"))
    agent.forget([agent.record.size - 1])
    assert agent.import_paths(file).unchanged_files == 1
    assert not files_holding(home, "zq4711")
