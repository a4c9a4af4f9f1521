"""Keeping a node running for as long as the agent belongs to a society."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from sagekin.agent import Agent
from sagekin.background.troubles import Troubles
from sagekin.fleet import membership

LOOK_SECONDS = 1


@contextmanager
def attending(agent: Agent) -> Iterator[None]:
    """It may join or leave meanwhile. An agent that never joins loads nothing of NATS."""
    stop, troubles = threading.Event(), Troubles(agent.record)

    def attend() -> None:
        if joined := membership.of(agent.record):
            from sagekin.fleet.node import Node

            node = Node(agent, joined)
            try:
                node.start()
                while not stop.wait(LOOK_SECONDS) and membership.of(agent.record) == joined:
                    pass
            finally:
                node.close()

    def run() -> None:
        while not stop.is_set():
            with troubles.contained("The fleet"):
                attend()
            stop.wait(LOOK_SECONDS)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
