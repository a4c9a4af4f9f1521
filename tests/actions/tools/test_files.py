"""The file tools, and taking back what they did."""

import os

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import pdf_saying, tree

from sagekin import InputError, ToolError
from sagekin.actions.tools.files import paths
from sagekin.memory.importers.decoding import decoded


def test_an_edit_keeps_line_endings_and_the_mode(agent, workspace, write):
    file = write("work/run.bat", "\ufeffa\r\nb\r\n")
    file.chmod(0o750)
    agent.act("edit_file", {"path": "run.bat", "old": "a\nb", "new": "a\nc"})
    agent.act("append_file", {"path": "run.bat", "text": "d"})
    assert file.read_bytes() == "\ufeffa\r\nc\r\nd\r\n".encode()
    assert file.stat().st_mode & 0o777 == 0o750


def test_an_ambiguous_edit_changes_nothing_and_says_what_would_work(agent, workspace, write):
    file = write("work/a.txt", "x x")
    args = {"path": "a.txt", "old": "x", "new": "y"}
    assert '"all": true' in agent.act("edit_file", args).result
    assert file.read_text() == "x x"
    assert agent.act("edit_file", args | {"all": True}).status == "done"
    assert file.read_text() == "y y"


def test_a_missing_file_names_a_likely_one_that_may_be_read(agent, workspace, write):
    write("work/in/report.txt", "")
    write("work/private/report.txt", "")
    agent.law.enact("forbid", "read", "private")
    result = agent.act("read_file", {"path": "report.txt"}).result
    assert "in/report.txt" in result
    assert "private" not in result


def test_a_pattern_moves_each_match_and_never_overwrites(agent, workspace, write):
    for name in ("a.log", "b.log", "c.txt", "old/b.log"):
        write(f"work/{name}", name)
    before = tree(workspace)
    assert agent.act("move_file", {"source": "*.log", "target": "old"}).status == "failed"
    assert tree(workspace) == before
    assert agent.act("move_file", {"source": "*.log", "target": "new"}).status == "done"
    assert sorted(tree(workspace / "new")) == ["a.log", "b.log"]


def test_a_search_takes_text_a_pattern_or_a_name_and_passes_over_binaries(agent, workspace, write):
    write("work/a/notes.md", "one\ncost (net): 12\n")
    write("work/blob", b"\0cost (net)")
    for pattern in ("COST (net", r"\d+$"):
        assert (
            agent.act("search_files", {"pattern": pattern}).result == "a/notes.md:2: cost (net): 12"
        )
    assert agent.act("search_files", {"pattern": "*.md"}).result == "a/notes.md"


@pytest.mark.parametrize("tool", ["read_file", "write_file", "copy_file"])
def test_a_pipe_is_refused_rather_than_waited_on(agent, workspace, tool):
    os.mkfifo(workspace / "pipe")
    args = {
        "write_file": {"path": "pipe", "text": ""},
        "copy_file": {"source": "pipe", "target": "b"},
    }
    assert agent.act(tool, args.get(tool, {"path": "pipe"})).status in {"failed", "pending"}


def test_undo_refuses_once_the_file_has_changed(agent, workspace, write):
    file = write("work/a.txt", "mine")
    act = agent.act("write_file", {"path": "a.txt", "text": "the agent's"})
    file.write_text("edited since")
    with pytest.raises(ToolError, match="changed since"):
        agent.undo(act.seq)
    file.write_text("the agent's")
    assert (agent.undo(act.seq).status, file.read_text()) == ("undone", "mine")
    with pytest.raises(InputError, match="already"):
        agent.undo(act.seq)


def test_a_folders_move_is_undone_after_a_write_in_it_is(agent, workspace, write):
    file = write("work/f/a", "old")
    acts = [agent.act("move_file", {"source": "f", "target": "g"})]
    acts.append(agent.act("write_file", {"path": "g/a", "text": "new"}))
    for act in reversed(acts):
        agent.undo(act.seq)
    assert file.read_text() == "old"


def test_a_write_that_cannot_be_undone_asks_and_then_stands(agent, workspace, write):
    file = write("work/big", b"x" * (paths.MAX_FILE + 1))
    act = agent.act("write_file", {"path": "big", "text": "small"})
    assert (act.status, act.rule) == ("pending", "lasting-writes-ask")
    agent.approve(act.seq)
    with pytest.raises(InputError, match="No copy"):
        agent.undo(act.seq)
    assert file.read_text() == "small"


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("compose.yml", "a:\n  b: 1\n", "a:\n b: 1\n  c: [\n"),
        ("a.json", '{"a": 1} // fine', '{"a": }'),
        ("a.toml", "a = 1", "a = "),
        ("a.py", "x = 1", "x = ("),
    ],
)
def test_a_file_that_parsed_before_still_parses(agent, workspace, write, name, good, bad):
    file = write(f"work/{name}", good)
    act = agent.act("write_file", {"path": name, "text": bad})
    assert (act.status, file.read_text()) == ("failed", good)
    assert "no longer be valid" in act.result
    assert agent.act("replace_text", {"path": ".", "old": good, "new": bad}).status == "failed"
    file.write_text(bad + "]")
    assert agent.act("write_file", {"path": name, "text": bad}).status == "done"


def test_an_edit_forgives_a_wrong_indent(agent, workspace, write):
    file = write("work/a.yml", "web:\n    env:\n        TZ: UTC\n    port: 1\n")
    agent.act(
        "edit_file", {"path": "a.yml", "old": "env:\n  TZ: UTC", "new": "env:\n  TZ: CET\n  A: 1"}
    )
    assert file.read_text() == "web:\n    env:\n        TZ: CET\n        A: 1\n    port: 1\n"


def test_a_write_keeps_the_owner_the_links_the_mark_and_the_line_ends(agent, workspace, write):
    files = [write(f"work/{name}", "\ufeffa\r\nb\r\n") for name in ("one", "two")]
    os.link(files[1], twin := workspace / "twin")
    owner = (1234, 1234) if os.getuid() == 0 else (os.getuid(), os.getgid())
    for file in files:
        os.chown(file, *owner)
        act = agent.act("write_file", {"path": file.name, "text": "c\nd\n"})
        assert file.read_bytes() == "\ufeffc\r\nd\r\n".encode()
        assert (file.stat().st_uid, file.stat().st_gid) == owner
    assert twin.read_bytes() == files[1].read_bytes()
    agent.undo(act.seq)
    assert twin.read_bytes() == "\ufeffa\r\nb\r\n".encode()


def test_a_pattern_fits_in_any_letter_case(agent, workspace, write):
    write("work/photos/A.JPG", "")
    assert agent.act("move_file", {"source": "photos/*.jpg", "target": "best"}).status == "done"
    missed = agent.act("move_file", {"source": "photos/*.jpg", "target": "best"}).result
    assert "Did you mean best/*.jpg?" in missed


def test_deleting_what_is_not_there_fails_and_asks_nobody(agent, workspace):
    act = agent.act("delete_file", {"path": "gone.txt"})
    assert (act.status, agent.pending()) == ("failed", [])
    assert "There is no file gone.txt" in act.result


def test_a_document_is_read_as_import_reads_it(agent, workspace, write):
    write("work/old.txt", "Café £3".encode("cp1252"))
    write("work/wide.txt", "Café £3".encode("utf-16"))
    write("work/a.pdf", pdf_saying("The boiler is due in May"))
    read = [agent.act("read_file", {"path": n}).result for n in ("old.txt", "wide.txt", "a.pdf")]
    assert read == ["Café £3", "Café £3", "The boiler is due in May"]
    assert "a.pdf" in agent.act("find_files", {"containing": "BOILER"}).result


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff")))
def test_utf8_is_never_taken_for_another_encoding(text):
    assert decoded(text.encode())[0] == text
