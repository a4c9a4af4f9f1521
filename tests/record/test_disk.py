import os
import stat

import pytest
from support import killed, tree

from sagekin.record import disk


@pytest.fixture(params=["unnamed", "named"])
def scratch_files(request, monkeypatch):
    if request.param == "named":
        monkeypatch.delattr(os, "O_TMPFILE", raising=False)


@pytest.mark.usefixtures("scratch_files")
def test_a_file_gets_its_mode_whatever_the_length_of_its_name(tmp_path):
    (tmp_path / "usual").touch()
    usual = stat.S_IMODE((tmp_path / "usual").stat().st_mode)
    file = tmp_path / ("n" * 255)
    for given, mode in [((), 0o600), ((0o755,), 0o755), ((None,), usual)]:
        disk.write_whole(file, oct(mode).encode(), *given)
        assert stat.S_IMODE(file.stat().st_mode) == mode
        assert tree(tmp_path) == {"usual": b"", file.name: oct(mode).encode()}


@pytest.mark.usefixtures("scratch_files")
def test_the_data_and_then_its_name_are_synced(tmp_path, monkeypatch):
    file, synced = tmp_path / "key", []
    monkeypatch.setattr(os, "fsync", lambda fd: synced.append((os.fstat(fd).st_ino, file.exists())))
    disk.write_whole(file, b"new")
    assert synced == [(file.stat().st_ino, False), (tmp_path.stat().st_ino, True)]


def test_a_kill_during_a_write_leaves_neither_an_empty_file_nor_a_scratch_file(home, workspace):
    try:
        os.close(os.open(workspace, os.O_TMPFILE | os.O_WRONLY))
    except (AttributeError, OSError):
        pytest.skip("there are no unnamed files here")
    act = "Agent.open(home).act('write_file', {'path': 'new.txt', 'text': 'Hello'})"
    killed(home, act, at="os.fsync")
    assert tree(workspace) == {}
