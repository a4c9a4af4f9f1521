"""The page when a real model fails: a llama-server that stalls, and an engine that crashes."""

import os
import signal

import pytest
from playwright.sync_api import expect
from support import free_port, go, press, running, say

from sagekin import Agent
from sagekin.models import weights
from sagekin.models.carriers.engine import Engine

pytestmark = pytest.mark.model
LONG = "Write a very long story."


def begun(page):
    say(page, LONG)
    expect(page.locator(".doing")).to_contain_text("Writing", timeout=120_000)


def test_stop_frees_a_server_that_has_stalled_and_health_shows_it(home, visit):
    port = str(free_port())
    arguments = ["-m", weights.obtain("smollm2-360m"), "--port", port, "-c", "2048", "--offline"]
    url = f"http://127.0.0.1:{port}"
    with running("llama-server", arguments, f"{url}/health") as server, Agent.open(home) as agent:
        agent.use_model(url)
        page = visit(agent)
        begun(page)
        server.send_signal(signal.SIGSTOP)
        press(page, "Stop")
        expect(page.locator(".reply")).to_contain_text("This reply was stopped")
        say(page, "Are you there?")
        press(page, "Stop")
        expect(page.get_by_role("button", name="Retry")).to_have_count(2)
        go(page, "health")
        expect(page.locator(".fault")).to_contain_text("does not answer")
        server.send_signal(signal.SIGCONT)
        expect(page.locator(".well")).to_be_visible()
        assert agent.conversations.newest()[0].messages == 2


def test_a_crash_of_the_engine_is_marked_and_it_starts_again(home, visit):
    Agent.stop_engines()
    with Agent.open(home) as agent:
        agent.use_model("smollm2-360m")
        page = visit(agent)
        begun(page)
        os.kill(next(Engine.pids()), signal.SIGKILL)
        expect(page.locator(".reply .trouble")).to_contain_text("The embedded engine")
        go(page, "health")
        press(page, "Try the model")
        expect(page.locator(".well")).to_be_visible(timeout=120_000)
        [turn] = agent.conversations.turns(agent.conversations.newest()[0].id)
        assert (turn.reply.ending.finish, bool(turn.reply.text)) == ("error", True)
