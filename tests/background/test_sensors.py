"""Real threads, folders, sockets and a real broker."""

import getpass
import json
import os
import plistlib
import shutil
import socket
import socketserver
import subprocess
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest
from support import DONE, call, eventually, files_holding, free_port, held, sent, serving, told

from sagekin import Life, Scope
from sagekin.background.modes import Vitals

MOSQUITTO = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
ROLES_PLUGIN = next(Path("/usr/lib").glob("*-gnu/mosquitto_dynamic_security.so"), None)
pytestmark = pytest.mark.usefixtures("real_time")


def test_a_watched_folder_is_remembered_as_it_changes_vanishes_and_returns(agent, write, live):
    folder = write("notes/a.md", "The kiln is blue.").parent
    (folder / "link.md").symlink_to(write("private.md", "Outside."))
    write("notes/.hidden/b.md", "Hidden.")
    agent.watch(folder)
    live(agent).start()
    eventually(lambda: held(agent) == ["The kiln is blue."])
    write("notes/a.md", "The kiln is red.")
    eventually(lambda: held(agent) == ["The kiln is red."])
    shutil.rmtree(folder)
    assert "is gone" in eventually(lambda: told(agent))[0]
    write("notes/deep/c.md", "It is back.")
    eventually(lambda: "It is back." in held(agent))
    assert (len(told(agent)), agent.log(1, kinds=["testimony"])) == (1, [])


def test_a_file_that_lands_is_filed_once_even_across_a_restart(open_agent, workspace, write):
    agent = open_agent(call("move_file", source="inbox/new.txt", target="bills/"), DONE)
    (workspace / "bills").mkdir()
    write("work/inbox/old.txt", "Here before the order.")
    time.sleep(0.05)  # Files are dated in ticks.
    assert "Standing order" in agent.ask("When a file lands in inbox/, file it.").answer
    write("work/inbox/new.txt", "Invoice from the gas company.")
    with Life(agent, vitals=Vitals) as life:
        life.start()
        eventually(lambda: told(agent))
    assert "bills/" in sent(agent, 0) and "gas company" in sent(agent, 0)
    [act] = agent.acts()
    assert (act.intent.asker, act.intent.tainted) == ("order", True)
    assert (workspace / "bills/new.txt").exists()
    agent.undo(act.seq)
    write("work/inbox/.ignored", "x")
    write("work/inbox/sub/last.md", "Seen last.")
    with Life(agent, vitals=Vitals) as life:
        life.start()
        eventually(lambda: "Seen last." in held(agent))
    assert len(agent.log(9, kinds=["errand"])) == 1


def test_an_orders_own_file_does_not_set_it_off_again(open_agent, workspace, write, live):
    agent = open_agent(call("copy_file", source="in/a.txt", target="in/a-copy.txt"), DONE)
    agent.order("when a file lands in in/, copy it")
    live(agent).start()
    write("work/in/a.txt", "Twice.")
    eventually(lambda: held(agent).count("Twice.") == 2)
    write("work/in/sub/last.md", "Seen last.")
    eventually(lambda: "Seen last." in held(agent))
    assert len(agent.log(9, kinds=["errand"])) == 1


def test_notifications_are_forwarded_in_order_after_a_failure(agent, serve, live, monkeypatch):
    monkeypatch.setattr("sagekin.background.life.RETRY_SECONDS", 0.1)
    got = []

    def respond(request):
        got.append((request.path, json.loads(request.body)["text"]))
        return (503 if len(got) == 1 else 200), {}, b""

    agent.vault.keep("KEY", "swordfish", Scope(("notify",)))
    agent.forward_inbox(serve(respond) + "/{{secret:KEY}}")
    agent.schedule("in 1 second", "tea", tz="UTC", reminder=True)
    live(agent).start()
    eventually(lambda: len(got) == 3)
    assert got == [("/swordfish", text) for text in ("tea", "tea", "127.0.0.1 answered 503.")]
    assert not files_holding(agent.home, "swordfish")


@contextmanager
def broker(port, settings=None):
    options = ["-c", settings] if settings else ["-p", str(port)]
    with subprocess.Popen([MOSQUITTO, *options], stderr=subprocess.DEVNULL) as process:
        try:
            with socket.socket() as probe:
                eventually(lambda: probe.connect_ex(("127.0.0.1", port)) == 0)
            yield
        finally:
            process.kill()


@pytest.mark.skipif(not MOSQUITTO, reason="mosquitto is not installed")
def test_mqtt_in_and_a_gated_publish_out_across_a_lost_broker(open_agent, live):
    from paho.mqtt import publish, subscribe

    at = {"hostname": "127.0.0.1", "port": (port := free_port())}
    lamp = call("mqtt_publish", topic="hall/lamp", payload="ON", retain=True)
    agent = open_agent(lamp, DONE)
    agent.use_broker(f"127.0.0.1:{port}", ["home/#"])
    agent.order("when door contact is open, publish ON to the MQTT topic hall/lamp")
    agent.order("when a message arrives on ping, tell me")

    def after_sending(topic, payload, find):
        return eventually(lambda: publish.single(topic, payload, **at) or find())

    with broker(port):
        live(agent).start()
        publish.single("home/door", b"\xff\xfe", **at)
        [waiting] = after_sending("home/door", '{"contact": "open"}', agent.pending)
        assert agent.approve(waiting.act.seq).status == "done"
        assert subscribe.simple("hall/lamp", **at).payload == b"ON"
    eventually(lambda: any("was lost" in each for each in told(agent)))
    with broker(port):
        after_sending("home/ping", "1", lambda: any("home/ping" in each for each in told(agent)))
        agent.law.enact("allow", "mqtt_publish", "hall/*")
        verdicts = [
            agent.check("mqtt_publish", {"topic": topic, "payload": "x"}).verdict
            for topic in ("hall/lamp", "garage/door")
        ]
        assert verdicts == ["allow", "ask"]


def guarded_broker(write, port, *lines):
    """It stays the present user, who alone can read the test's files."""
    common = [f"listener {port} 127.0.0.1", "allow_anonymous true", f"user {getpass.getuser()}"]
    return broker(port, write("mosquitto.conf", "\n".join([*common, *lines, ""])))


@pytest.mark.skipif(not MOSQUITTO, reason="mosquitto is not installed")
def test_a_publish_that_the_brokers_acl_refuses_fails(agent, write):
    agent.use_broker(f"127.0.0.1:{(port := free_port())}")
    agent.law.enact("allow", "mqtt_publish")
    with guarded_broker(write, port, f"acl_file {write('acl', 'topic write hall/#')}"):
        lamp, lock = (
            agent.act("mqtt_publish", {"topic": topic, "payload": "ON"})
            for topic in ("hall/lamp", "door/lock")
        )
    assert lamp.result == "Published to hall/lamp. Nothing is subscribed to it."
    assert (lock.status, "Not authorized" in lock.result) == ("failed", True)


@pytest.mark.skipif(not ROLES_PLUGIN, reason="mosquitto's dynamic security is not installed")
def test_a_refused_subscription_is_told_and_the_others_are_heard(agent, live, write):
    from paho.mqtt import publish

    rules = {
        "defaultACLAccess": {"publishClientSend": True, "publishClientReceive": True},
        "roles": [
            {
                "rolename": "r",
                "acls": [{"acltype": "subscribePattern", "topic": "home/#", "allow": True}],
            }
        ],
        "groups": [{"groupname": "g", "roles": [{"rolename": "r"}]}],
        "anonymousGroup": "g",
    }
    rules_file, port = write("roles.json", json.dumps(rules)), free_port()
    agent.use_broker(f"127.0.0.1:{port}", ["home/#", "safe/#"])
    agent.order("when a message arrives on ping, tell me")

    def is_told(words):
        return any(words in each for each in told(agent))

    with guarded_broker(
        write, port, f"plugin {ROLES_PLUGIN}", f"plugin_opt_config_file {rules_file}"
    ):
        live(agent).start()
        eventually(lambda: is_told("refused safe/# (Not authorized)"))
        publish.single("home/ping", "1", hostname="127.0.0.1", port=port)
        eventually(lambda: is_told("home/ping"))
        agent.use_broker(f"127.0.0.1:{port}", ["vault/#"])
        eventually(lambda: is_told("is down") and is_told("refused vault/#"))


def test_an_older_broker_is_spoken_to_in_its_version_and_no_delivery_is_claimed(agent):
    class OnlyVersion4(socketserver.BaseRequestHandler):
        def handle(self):
            is_known = b"MQTT\x04" in self.request.recv(999)
            self.request.sendall(bytes([0x20, 2, 0, not is_known]))
            if is_known and self.request.recv(999):
                self.request.sendall(bytes([0x40, 2, 0, 1]))

    with socketserver.TCPServer(("127.0.0.1", 0), OnlyVersion4) as old:
        threading.Thread(target=old.serve_forever, args=(0.01,), daemon=True).start()
        agent.use_broker(f"127.0.0.1:{old.server_address[1]}")
        act = agent.approve(agent.act("mqtt_publish", {"topic": "a", "payload": "ON"}).seq)
        old.shutdown()
    assert (act.status, "does not say" in act.result) == ("done", True)


def test_serve_takes_a_webhook_while_other_commands_work(cli, home):
    with serving(home) as url:
        key = {"Authorization": f"Bearer {(home / 'token').read_text()}"}
        assert (home / "token").stat().st_mode & 0o077 == 0
        assert cli("order", "add", "when tank level is below 10, tell me").code == 0
        assert cli("status", "--json").json["serving"]
        assert "running already" in cli("serve", "--port", 0).err
        taken = cli("serve", "--home", home.with_name("other"), "--port", url.rpartition(":")[2])
        assert (taken.code, "--port" in taken.err) == (1, True)
        for headers, body, status in [
            ({}, b"1", 401),
            ({"Authorization": "Bearer wrong"}, b"1", 401),
            (key, b"", 400),
            (key, b"\xff", 400),
            (key, b"x" * 70_000, 413),
            (key, b'{"level": "7,5 %"}', 202),
        ]:
            assert (
                httpx.post(f"{url}/hooks/tank", content=body, headers=headers).status_code == status
            )
        [notice] = eventually(lambda: cli("inbox", "--json").json["notifications"])
        assert notice["text"] == "hook:tank/level: It is 7.5."
        assert "order: when tank level" in cli("why", notice["seq"]).out
    assert "hook:tank/level" in cli("sensor", "list").out
    assert cli("verify").code == 0


def test_a_plugins_sensor_that_crashes_is_reported_once_and_run_again(cli, home, write):
    write("site/p-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: p\nVersion: 1\n")
    write("site/p-1.dist-info/entry_points.txt", "[sagekin.sensors]\nshaky = shaky:Shaky\n")
    code = """
from sagekin import Observation
runs = []
class Shaky:
    def __init__(self, target):
        self.target = target
    def run(self, emit, stop):
        runs.append(1)
        if len(runs) < 3:
            raise OSError("loose wire")
        emit(Observation(f"shaky:{self.target}", 1))
"""
    env = {"PYTHONPATH": str(write("site/shaky.py", code).parent)}
    assert cli("sensor", "add", "shaky", "porch").code == 2
    cli("sensor", "add", "shaky", "porch", env=env)
    cli("order", "add", "when porch reports, tell me")
    with serving(home, SAGEKIN_TOKEN="t", **env):
        eventually(lambda: "It is 1" in cli("inbox", "--all").out)
    assert (cli("inbox").out.count("loose wire"), (home / "token").exists()) == (1, False)


def test_units_hold_an_awkward_path_as_one_word(cli, tmp_path):
    home = tmp_path / '50% "$HOME"\nExecStart=x'
    unit = cli("serve", "--unit", "systemd", "--home", home, env={"SAGEKIN_TOKEN": "swordfish"}).out
    assert '/50%% \\x22$$HOME\\x22\\x0aExecStart=x" --port 7243' in unit
    assert "swordfish" not in unit
    plist = plistlib.loads(cli("serve", "--unit", "launchd", "--home", home).out.encode())
    assert str(home) in plist["ProgramArguments"]
