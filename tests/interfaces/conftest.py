import threading
from contextlib import ExitStack

import httpx
import pytest
from support import eventually

from sagekin import Life
from sagekin.interfaces.http import server

OWNERS = "the-owners-token"


@pytest.fixture
def hosted():
    """Serves an agent from a thread, and gives a client that holds the owner's token."""
    with ExitStack() as stack:

        def host(agent, names=()):
            listening = stack.enter_context(server.listen("127.0.0.1", 0))
            life = stack.enter_context(Life(agent))
            running = server.serving(server.application(agent, life, OWNERS, names))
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
