"""A warden, an agent and an owner, as three real Unix users."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from base64 import b64decode
from pathlib import Path
from types import SimpleNamespace

import pytest
from support import DONE, call, files_holding, stream

import sagekin
from sagekin.record.identity.keys import FileKey
from sagekin.record.signatures import verify_signature

pytestmark = pytest.mark.skipif(
    os.getuid() != 0 or not (shutil.which("bwrap") and shutil.which("setpriv")),
    reason="becoming other users takes root, bubblewrap and setpriv",
)
WARDEN, AGENT, OWNER, STRANGER = 61001, 61002, 61003, 61004


def becoming(uid):
    """This Python may lie under a private folder, so the user gets a view that opens its path."""
    needed = [Path(sys.base_prefix), Path(sys.prefix), Path(sagekin.__file__).parent]
    closed = {up for path in needed for up in path.parents if not up.stat().st_mode & 0o001}
    words = ["bwrap", "--dev-bind", "/", "/", "--die-with-parent", "--chdir", "/"]
    for folder in sorted(closed):
        words += ["--tmpfs", folder]
    for path in (path for path in needed if closed & set(path.parents)):
        for folder in reversed(path.parents):
            words += ["--dir", folder]
        words += ["--ro-bind", path, path]
    return [*words, "setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups"]


@pytest.fixture
def world(cli):
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        root = Path(name)
        root.chmod(0o755)
        for folder, uid in {"warden": WARDEN, "work": WARDEN, "agent": AGENT}.items():
            (root / folder).mkdir(0o755)
            os.chown(root / folder, uid, uid)
        socket, home = root / "warden/run/socket", root / "agent/home"
        shared = {"SAGEKIN_CACHE": str(root / "cache"), "HOME": "/nonexistent", "TMPDIR": "/tmp"}
        shared["HF_ENDPOINT"] = "none"  # Keywords are enough here, so no embedder is fetched.
        serve = ["warden", "serve", "--home", root / "warden/home", "--socket", socket]
        serve += ["--owner", OWNER, "--agent", AGENT, "--workspace", root / "work"]
        words = [*becoming(WARDEN), sys.executable, "-m", "sagekin", *serve]
        server = subprocess.Popen(
            list(map(str, words)), env=os.environ | shared, start_new_session=True
        )
        while not (socket.exists() and socket.stat().st_mode & 0o002):
            assert server.poll() is None
            time.sleep(0.05)

        def user(uid, **env):
            return lambda *words, **more: cli(*words, under=becoming(uid), env=shared | env, **more)

        def stop():
            if server.poll() is None:
                os.killpg(server.pid, 9)
                server.wait()

        world = SimpleNamespace(root=root, home=home, work=root / "work", stop=stop)
        world.agent = user(AGENT, SAGEKIN_HOME=str(home))
        world.direct = lambda uid: user(uid, SAGEKIN_WARDEN=str(socket))
        world.owner = world.direct(OWNER)
        try:
            assert world.agent("warden", "use", socket).code == 0
            yield world
        finally:
            stop()


def act(world, tool, **args):
    return world.agent("act", tool, "--args", json.dumps(args), "--json")


def test_only_the_owner_approves_or_makes_law(world):
    assert world.agent("status", "--json").json["assurance"] == "A3"
    assert act(world, "write_file", path="a.txt", text="hi").code == 0
    assert (world.work / "a.txt").stat().st_uid == WARDEN
    seq = act(world, "delete_file", path="a.txt").json["seq"]
    for other in (world.agent, world.direct(AGENT), world.direct(STRANGER)):
        assert other("approve", seq).code == other("law", "allow", "delete").code == 3
    assert act(world, "read_file", path=str(world.root / "warden/home/owner.key")).code == 3
    assert "a.txt" in world.owner("pending").out
    assert world.owner("approve", seq).code == 0
    assert world.agent("acts", seq, "--json").json["status"] == "done"
    assert (world.owner("undo", seq).code, (world.work / "a.txt").read_text()) == (0, "hi")

    world.owner("law", "forbid", "write")
    assert act(world, "write_file", path="a.txt", text="changed").code == 3
    world.agent("warden", "leave")
    world.agent("init", "--workspace", world.work)
    assert act(world, "write_file", path="a.txt", text="changed").code == 1
    assert (world.work / "a.txt").read_text() == "hi"


def test_secrets_stay_with_the_warden_and_memory_with_the_agent(world, serve):
    seen = []
    url = serve(lambda request: seen.append(request.path) or (200, {}, request.path.encode()))
    world.owner("vault", "set", "KEY", "--tool", "fetch", stdin="swordfish")
    world.owner("law", "allow", "fetch", "127.0.0.1")
    assert act(world, "fetch", url=url + "/{{secret:KEY}}").json["result"] == "/{{secret:KEY}}"
    assert (seen, files_holding(world.root, "swordfish")) == (["/swordfish"], [])
    assert act(world, "remember", text="Bins go out on Monday.").code == 0
    assert "Monday" in world.agent("recall", "bins").out


def test_a_paused_task_goes_on_once_the_owner_has_approved(world, serve):
    replies = iter([call("run", command="true"), call("write_file", path="b.txt", text="b"), DONE])
    url = serve(
        lambda request: (200, {}, stream(next(replies))) if request.body else (404, {}, b"")
    )
    world.agent("model", "use", url, "--name", "mock", "--no-native-tools", "--no-check")
    asked = world.agent("ask", "Run `true`, then write b.txt.", "--json")
    assert (asked.code, world.agent("resume", "--json").json) == (4, {"answers": []})
    world.owner("approve", asked.json["actions"][0]["seq"])
    assert "Created b.txt" in world.agent("resume").out


def test_a_rewritten_history_is_noticed_though_the_agent_holds_its_key(world):
    earlier = (world.home / "record.db").read_bytes()
    world.agent("remember", "Something to hide.")
    text, _, signatures = world.agent("checkpoint").out.partition("\n\n")
    _, name, encoded = signatures.splitlines()[1].split()
    key, cosignature = FileKey(world.root / "warden/home/warden.key").public_key, b64decode(encoded)
    assert cosignature[:4] == hashlib.sha256(name.encode() + b"\n\x04" + key).digest()[:4]
    message = f"cosignature/v1\ntime {int.from_bytes(cosignature[4:12])}\n{text}\n"
    verify_signature(key, cosignature[12:], message.encode(), what="the cosignature")

    (world.home / "record.db").write_bytes(earlier)
    world.agent("remember", "Something else.")
    assert "another history" in world.agent("verify").err
    assert act(world, "write_file", path="a.txt", text="").code == 1
    assert not (world.work / "a.txt").exists()


def test_the_set_up_is_not_taken_for_more_than_it_is(world):
    assert "There is no agent" in world.owner("status", "--home", "/nonexistent").err
    assert "/nonexistent/a" in world.owner("law", "forbid", "read", "~/a").out
    world.work.chmod(0o777)
    status = world.agent("status", "--json").json
    assert status["assurance"] == "A2"
    assert "can write in" in status["warden"]


def test_a_warden_applies_the_law_of_its_agents_society(world):
    def society(rules):
        code = (
            "import sys; from sagekin import Agent; from sagekin.record import Draft;"
            "from sagekin.actions.law.rules import *; from datetime import datetime;"
            "ban = plain('forbid', 'write_file', '', Terms(), None, datetime.now());"
            f"Agent.open(sys.argv[1]).record.add(Draft(SocietyLaw('club', {rules}), 'peer'))"
        )
        words = [*becoming(AGENT), sys.executable, "-c", code, world.home]
        subprocess.run(words, check=True, env=os.environ | {"HOME": "/nonexistent"})

    society("{1: ban}")
    assert "society" in act(world, "write_file", path="a.txt", text="").out
    assert world.owner("law", "show", "--json").json["society"] == ["forbid write_file"]
    society("{}")
    assert act(world, "write_file", path="a.txt", text="").code == 0


def test_nothing_acts_while_the_warden_is_down(world):
    world.stop()
    assert "not answering" in act(world, "list_files").err
    assert world.agent("status", "--json").json["assurance"] == "none"
    assert world.agent("remember", "Memory still works.").code == 0


def test_the_agent_cannot_be_the_owner(cli, tmp_path):
    serve = ("warden", "serve", "--socket", tmp_path / "s", "--workspace", tmp_path)
    assert cli(*serve, "--owner", AGENT, "--agent", AGENT).code == 2
