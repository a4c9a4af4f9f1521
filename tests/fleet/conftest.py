import os
import shutil
from contextlib import ExitStack

import pytest
from support import eventually

from sagekin import Agent, Fleet, ScriptedCarrier
from sagekin.fleet import link, membership
from sagekin.fleet.broker import LocalBroker
from sagekin.fleet.node import Node


class Peer:
    """A member, with its agent, its dealings, and a node that can be started and stopped."""

    def __init__(self, agent, fleet):
        self.agent, self.fleet, self.seat, self.node = agent, fleet, fleet._seat, None
        self.id = agent.whoami().id

    def serve(self):
        self.node = Node(self.agent, membership.of(self.agent.record))
        self.node.start()
        eventually(lambda: self.row().online)
        return self

    def stop(self):
        if self.node:
            self.node.close()

    def row(self):
        return next(row for row in self.fleet.census().members if row.you)

    def result(self, job):
        [state] = self.fleet.wait([job], 60)
        return state


@pytest.fixture
def broker(tmp_path):
    if not shutil.which("nats-server", path=f"{os.environ['PATH']}:/usr/sbin"):
        pytest.skip("nats-server is not installed")
    (tmp_path / "hub").mkdir()
    local = LocalBroker(tmp_path / "hub")
    local.url = local.create("127.0.0.1")
    local.start()
    yield local
    local.stop()


@pytest.fixture
def member(broker, tmp_path, monkeypatch):
    """The first founds the society, and invites the rest."""
    monkeypatch.setattr(link, "ACK_SECONDS", 1)
    peers = []
    with ExitStack() as stack:

        def add(name, *replies, token=None, **terms):
            carrier = ScriptedCarrier(*(replies or ["Noted."]))
            agent = stack.enter_context(Agent.open(tmp_path / name, carrier=carrier))
            agent.set_profile(name=name)
            agent.workspace.mkdir(exist_ok=True)
            if peers:
                fleet = Fleet.join(agent, token or peers[0].fleet.invite(**terms))
            else:
                fleet = Fleet.found(agent, "Grove", broker=broker.url)
            peers.append(Peer(agent, stack.enter_context(fleet)))
            stack.callback(peers[-1].stop)
            return peers[-1]

        yield add
