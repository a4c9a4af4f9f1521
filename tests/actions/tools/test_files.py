"""The file tools, and taking back what they did."""

import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import killed, tree

from sagekin import Agent, InputError, ToolError
from sagekin.actions.tools import paths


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


@pytest.mark.parametrize(
    ("tool", "args", "at", "nth"),
    [
        ("delete_file", {"path": "*.log"}, "sagekin.actions.tools.changes.write", 2),
        ("move_file", {"source": "*.log", "target": "old/"}, "shutil.move", 2),
        ("copy_file", {"source": "*.log", "target": "old/"}, "pathlib.Path.unlink", 2),
        ("write_file", {"path": "a.log", "text": "new"}, "sagekin.actions.gate.Undone", 1),
    ],
)
def test_an_undo_that_was_killed_is_finished_by_the_next(
    agent, workspace, write, tool, args, at, nth
):
    for name in "abc":
        write(f"work/{name}.log", name)
    before = tree(workspace)
    agent.law.enact("allow", "delete")
    seq = agent.act(tool, args).seq
    after = tree(workspace)
    killed(agent.home, f"Agent.open(home).undo({seq})", at=at, nth=nth)
    assert tree(workspace) != after
    assert (agent.undo(seq).status, tree(workspace)) == ("undone", before)


def test_finishing_an_undo_overwrites_nothing_that_has_changed_since(agent, workspace, write):
    files = [write(f"work/{name}.log", name) for name in "ab"]
    seq = agent.approve(agent.act("delete_file", {"path": "*.log"}).seq).seq
    killed(
        agent.home, f"Agent.open(home).undo({seq})", at="sagekin.actions.tools.changes.write", nth=2
    )
    files[1].write_text("mine")
    with pytest.raises(ToolError, match="has changed since"):
        agent.undo(seq)
    assert tree(workspace) == {"b.log": b"mine"}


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


_PATHS = st.sampled_from(["a", "b.bin", "d", "d/", "d/c", "d/*", "e", "n/m/x", "*", "."])
_ACTS = st.one_of(
    st.tuples(
        st.sampled_from(["write_file", "append_file"]),
        st.fixed_dictionaries({"path": _PATHS, "text": st.text(max_size=5)}),
    ),
    st.tuples(
        st.sampled_from(["move_file", "copy_file"]),
        st.fixed_dictionaries({"source": _PATHS, "target": _PATHS}),
    ),
    st.tuples(st.just("delete_file"), st.fixed_dictionaries({"path": _PATHS})),
)


@given(st.lists(_ACTS, min_size=1, max_size=6))
def test_undoing_acts_in_reverse_gives_back_every_earlier_state(acts):
    with tempfile.TemporaryDirectory() as folder, Agent.open(Path(folder, "home")) as agent:
        work = agent.workspace
        for name in ("d", "e"):
            (work / name).mkdir(parents=True)
        for name, data in {"a": b"text\r\n", "b.bin": b"\xff\0\xe9", "d/c": b""}.items():
            (work / name).write_bytes(data)
        agent.law.use_preset("trusting")
        done = []
        for tool, args in acts:
            before, act = tree(work), agent.act(tool, args)
            if act.outcome and act.outcome.changes:
                done.append((act.seq, before))
            else:
                assert tree(work) == before
        for seq, before in reversed(done):
            agent.undo(seq)
            assert tree(work) == before
