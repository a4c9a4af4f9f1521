"""A change to files happens whole or not at all, and one undo takes it back."""

import errno
import os
import tempfile
from itertools import count
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import files_holding, killed, tree

from sagekin import Agent, InputError
from sagekin.actions.tools.files import paths, transaction, trash
from sagekin.actions.tools.files.steps import Create, Delete, Move, Rewrite

FILES = {"a": b"text\r\n", "b.bin": b"\xff\0\xe9", "d/c": b"", "d/1.txt": b"text", "d/2.txt": b"2"}
_PATHS = st.sampled_from(["a", "b.bin", "d", "d/", "d/c", "d/*", "e", "n/m/x", "*", ".", "d.zip"])


def _of(tools, **args):
    return st.tuples(st.sampled_from(tools.split()), st.fixed_dictionaries(args))


_ACTS = st.one_of(
    _of("write_file append_file", path=_PATHS, text=st.text(max_size=5)),
    _of("move_file copy_file pack unpack", source=_PATHS, target=_PATHS),
    _of("delete_file", path=_PATHS, whole=st.booleans()),
    _of("make_folder", path=_PATHS),
    _of("rename_files", path=_PATHS, template=st.sampled_from(["{n}", "0", "{name}x", "a"])),
    _of("sort_files", path=_PATHS, by=st.sampled_from(["kind", "extension", "year/month"])),
    _of("replace_text", path=_PATHS, old=st.just("text"), new=st.text(max_size=3)),
)


def lay_out(work):
    for name in ("d", "e"):
        (work / name).mkdir(parents=True)
    for name, data in FILES.items():
        (work / name).write_bytes(data)


@given(st.lists(_ACTS, min_size=1, max_size=6))
def test_undoing_acts_in_reverse_gives_back_every_earlier_state(acts):
    with tempfile.TemporaryDirectory() as folder, Agent.open(Path(folder, "home")) as agent:
        lay_out(work := agent.workspace)
        agent.law.use_preset("trusting")
        done = []
        for tool, args in acts:
            before, act = tree(work), agent.act(tool, args)
            assert "broke" not in (act.result or "")
            if act.outcome and act.outcome.changes:
                done.append((act.seq, before))
            else:
                assert tree(work) == before
        for seq, before in reversed(done):
            agent.undo(seq)
            assert tree(work) == before


def every_kind_of_step(work):
    os.link(work / "a", work / "twin")
    return [
        Move(work / "d/1.txt", work / "d/2.txt"),
        Move(work / "d/2.txt", work / "d/1.txt"),
        Move(work / "e", work / "new/deep/e"),
        Delete(work / "b.bin"),
        Create(work / "b.bin", lambda path: path.write_text("made")),
        Rewrite(work / "a", b"in place"),
        Rewrite(work / "d/c", b"replaced"),
    ]


def dies_at(nth, work, *, across_disks=False):
    """Does `work` in a child that ends, with no clean-up, at its nth call that changes the disk."""
    if child := os.fork():
        return os.waitpid(child, 0)[1] != 0
    calls = count(1)

    def dying(real):
        def call(*args, **options):
            if next(calls) == nth:
                os._exit(9)
            if across_disks and real is rename and len(set(map(os.path.dirname, args))) > 1:
                raise OSError(errno.EXDEV, "Another disk")
            return real(*args, **options)

        return call

    rename = os.rename
    for name in ("rename", "replace", "unlink", "mkdir", "rmdir", "chmod", "fsync"):
        setattr(os, name, dying(getattr(os, name)))
    try:
        work()
    finally:
        os._exit(0)


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("across_disks", [False, True])
def test_a_kill_at_any_point_is_rolled_back_even_if_that_is_killed_too(tmp_path, across_disks):
    for nth in count(1):
        lay_out(work := tmp_path / str(nth))
        steps, journal = every_kind_of_step(work), tmp_path / f"journal{nth}"
        before = tree(work)
        if not dies_at(nth, lambda: transaction.apply(steps, journal), across_disks=across_disks):  # noqa: B023
            break
        dies_at(nth % 13 + 1, lambda: transaction.roll_back(journal))  # noqa: B023
        transaction.roll_back(journal)
        assert tree(work) == before
    assert nth > 20
    transaction.finish(journal)
    after = {name: data for name, data in tree(work).items() if data is not None}
    assert after == {
        "a": b"in place",
        "twin": b"in place",
        "b.bin": b"made",
        "d/c": b"replaced",
    } | {
        "d/1.txt": b"2",
        "d/2.txt": b"text",
    }
    assert (work / "new/deep/e").is_dir()


SORT = "Agent.open(home).act('sort_files', {'path': 'd', 'by': 'extension'})"


@pytest.mark.parametrize(
    ("at", "nth", "status"),
    [
        ("os.rename", 2, "failed"),
        ("sagekin.actions.effector.Outcome", 1, "failed"),
        ("sagekin.actions.tools.files.transaction.finish", 1, "done"),
    ],
)
def test_after_a_kill_the_files_agree_with_the_record(
    agent, open_agent, workspace, at, nth, status
):
    lay_out(workspace)
    before = tree(workspace)
    killed(agent.home, SORT, at=at, nth=nth)
    assert tree(workspace) != before
    [act] = open_agent().gate.acts(1)
    assert (act.status, tree(workspace) == before) == (status, status == "failed")


@pytest.mark.parametrize(("at", "nth"), [("os.rename", 2), ("sagekin.actions.gate.Undone", 1)])
def test_an_undo_that_was_killed_did_nothing_and_can_be_tried_again(
    agent, open_agent, workspace, at, nth
):
    lay_out(workspace)
    before, seq = tree(workspace), agent.act("sort_files", {"path": "d", "by": "extension"}).seq
    after = tree(workspace)
    killed(agent.home, f"Agent.open(home).undo({seq})", at=at, nth=nth)
    assert (open_agent().gate.act(seq).status, tree(workspace)) == ("done", after)
    assert (agent.undo(seq).status, tree(workspace)) == ("undone", before)


def test_putting_back_spares_what_the_owner_has_changed_since(agent, open_agent, workspace, write):
    files = [write(f"work/{name}", "old") for name in "ab"]
    act = "Agent.open(home).act('replace_text', {'path': '.', 'old': 'old', 'new': 'new'})"
    killed(agent.home, act, at="sagekin.actions.effector.Outcome")
    files[1].write_text("mine")
    open_agent()
    assert tree(workspace) == {"a": b"old", "b": b"mine"}


def deleted(agent, write, name):
    write(f"work/{name}", b"zebra" * (paths.MAX_FILE // 4))
    return agent.approve(agent.act("delete_file", {"path": name}).seq)


def test_a_large_file_waits_in_the_trash_for_a_stated_time(
    agent, open_agent, workspace, write, clock
):
    first, second = (deleted(agent, write, name) for name in "ab")
    assert "5.0 MB stays in the trash for 30 days" in first.result
    agent.undo(first.seq)
    assert (workspace / "a").stat().st_size == 5_000_000
    clock.advance(days=31)
    assert open_agent().gate.trash().acts == ()
    with pytest.raises(InputError, match="No copy"):
        agent.undo(second.seq)


def test_the_trash_keeps_to_its_size_and_says_first_what_it_cannot_take(
    agent, workspace, write, monkeypatch
):
    monkeypatch.setattr(trash, "MOST_BYTES", 11_000_000)
    acts = [deleted(agent, write, name).seq for name in "abc"]
    assert agent.gate.trash().acts == tuple(acts[1:])
    write("work/huge", b"x" * 12_000_000)
    assert agent.act("delete_file", {"path": "huge"}).rule == "lasting-deletions-ask"
    assert "cannot be undone" in agent.pending()[0].preview
    assert agent.gate.trash(empty=True).size == 10_000_000
    assert agent.gate.trash().acts == ()


def test_forgetting_a_deletion_reaches_the_trash(agent, workspace, write):
    act = deleted(agent, write, "a")
    assert "trash" in agent.forget(match="zebra", dry_run=True).out_of_reach[0]
    agent.forget([act.seq])
    assert files_holding(agent.home, "zebra") == []
