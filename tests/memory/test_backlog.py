import shutil
import time

import psutil
from support import eventually

from sagekin.memory.recall import EMBED_BATCH, EMBED_ON_RECALL, LOCK
from sagekin.models.meter import Presence
from sagekin.record import disk


def embedders_of(home):
    listed = psutil.process_iter(["cmdline"])
    return [p for p in listed if (p.info["cmdline"] or [])[-2:] == ["sagekin.memory.backlog", home]]


def test_the_embedder_waits_for_the_owner_and_ends_with_its_home(agent, home, write):
    rows = [{"text": f"Kiln firing number {n}."} for n in range(40 * EMBED_BATCH)]
    with Presence(home).held():
        agent.import_paths(write("firings.jsonl", rows))
        assert agent.embed_in_background()
        eventually(lambda: agent.status().backlog < len(rows))
        time.sleep(1)
        assert agent.status().backlog == len(rows) - EMBED_BATCH
        assert embedders_of(str(home))
        shutil.rmtree(home)
    eventually(lambda: not embedders_of(str(home)))
    assert not home.exists()


def test_a_search_leaves_the_backlog_to_the_embedder_that_is_at_work(agent, home, write):
    rows = [{"text": f"Kiln firing number {n}."} for n in range(2 * EMBED_ON_RECALL)]
    agent.import_paths(write("firings.jsonl", rows))
    with disk.locked(home / LOCK):
        assert agent.recall("firing 7")[0].text == rows[7]["text"]
    assert agent.status().backlog == len(rows)
    agent.recall("firing 7")
    assert agent.status().backlog == EMBED_ON_RECALL
