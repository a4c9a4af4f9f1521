import json
import os
import subprocess
import sys
import tempfile
import threading
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import forked
import httpx
import pytest
from hypothesis import settings
from support import eventually

from sagekin import Agent, Life, ScriptedCarrier
from sagekin.interfaces.http import server as http

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

SHARED = Path(__file__).parents[2] / "shared" / "data"
OWNERS = "the-owners-token"


@pytest.fixture(scope="session", autouse=True)
def _apart_from_the_user():
    """Tests get engines of their own, and leave none behind. Downloaded models are shared."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("TMPDIR", folder)
        patch.setattr(tempfile, "tempdir", folder)
        patch.setenv("SAGEKIN_HOME", f"{folder}/unused")
        patch.setenv("XDG_CONFIG_HOME", f"{folder}/config")
        patch.setenv("SAGEKIN_PREPARE", "0")
        patch.delenv("SAGEKIN_API_KEY", raising=False)
        yield
        Agent.stop_engines()


class Clock:
    def __init__(self):
        self.now = datetime(2026, 6, 15, 12, tzinfo=UTC)

    def __call__(self):
        return self.now

    def advance(self, **delta):
        self.now += timedelta(**delta)


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


@pytest.fixture
def open_agent(home, clock):
    """Opens the home, again if need be, with a scripted model as `agent.carrier`."""
    opened = []

    def open_(*replies, **options):
        carrier = ScriptedCarrier(*(replies or ["Noted."]), **options)
        opened.append(Agent.open(home, carrier=carrier, clock=clock))
        return opened[-1]

    yield open_
    for agent in opened:
        agent.close()


@pytest.fixture
def agent(open_agent):
    return open_agent()


@pytest.fixture
def write(tmp_path):
    """Writes text, bytes, or a list of rows as JSON Lines."""

    def write_(name, content):
        if isinstance(content, list):
            content = "".join(json.dumps(row) + "\n" for row in content)
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_


@pytest.fixture
def shared():
    if not SHARED.is_dir():
        pytest.skip("the outside data is not beside this checkout")
    return SHARED


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(home):
    """Runs the real command line in a process of its own. With `env` or `under`, from scratch."""

    def run(*arguments, stdin="", env=(), under=()):
        words, whole = list(map(str, arguments)), os.environ | {"SAGEKIN_HOME": str(home)}
        if env or under:
            command = [*under, sys.executable, "-m", "sagekin", *words]
            options = {"capture_output": True, "text": True, "timeout": 600}
            done = subprocess.run(command, input=stdin, env=whole | dict(env), **options)
            ran = Ran(done.returncode, done.stdout, done.stderr)
        else:
            ran = Ran(*forked.run(words, stdin, whole))
        assert "Traceback" not in ran.err, ran.err
        return ran

    return run


@pytest.fixture
def serve():
    """Serves `respond(handler) -> (status, headers, body)` on loopback, and gives the URL."""
    servers = []

    def serve_(respond):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                status, headers, body = respond(self)
                self.send_response(status)
                for name, value in ({"Content-Length": len(body)} | headers).items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(body)

            do_POST = do_GET  # noqa: N815

            def log_message(self, *_):
                pass

        servers.append(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=servers[-1].serve_forever, args=(0.01,), daemon=True).start()
        return f"http://127.0.0.1:{servers[-1].server_port}"

    yield serve_
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def workspace(agent, tmp_path):
    """The agent's workspace, which `write("work/NAME", …)` fills."""
    folder = tmp_path / "work"
    folder.mkdir(exist_ok=True)
    agent.set_profile(workspace=folder)
    return folder


@pytest.fixture
def hosted():
    """Serves an agent from a thread, and gives a client that holds the owner's token."""
    with ExitStack() as stack:

        def host(agent, names=(), origins=()):
            listening = stack.enter_context(http.listen("127.0.0.1", 0))
            life = stack.enter_context(Life(agent))
            running = http.serving(http.application(agent, life, OWNERS, names, origins))
            thread = threading.Thread(target=running.run, args=([listening],))
            thread.start()
            stack.callback(thread.join)
            stack.callback(setattr, running, "should_exit", True)
            url = f"http://127.0.0.1:{listening.getsockname()[1]}"
            eventually(lambda: running.started)
            headers = {"Authorization": f"Bearer {OWNERS}"}
            client = stack.enter_context(httpx.Client(base_url=url, headers=headers, timeout=60))
            client.url, client.token = url, OWNERS
            return client

        yield host
