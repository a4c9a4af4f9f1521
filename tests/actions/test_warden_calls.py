import os

import pytest

from sagekin.actions.warden.server import Users, Warden


@pytest.mark.parametrize("line", [b'{"method":"gate.act","args":[]}', b"\xff", b"[" * 2000])
def test_a_malformed_call_is_answered_with_an_error(tmp_path, line):
    users = Users(os.getuid(), 61002)
    warden = Warden(tmp_path / "home", tmp_path / "socket", tmp_path / "work", users)
    assert "malformed" in warden.answer(users.owner, line).message
