"""The web page in Chromium: how soon it is usable, how soon it shows a change, and its faults.

    python benchmarks/page.py speed SCRATCH_FOLDER
    python benchmarks/page.py screens SCRATCH_FOLDER AXE_MIN_JS

`speed` serves 100,000 of scale.py's records and 1,000 conversations. A page is usable once all that
it asked the server for is drawn. `screens` has axe-core, from npm, check every screen of a small
home with a scripted model, on a desk and on a phone, in the light and the dark. It saves a picture
of each. Neither needs a language model.
"""

import json
import shutil
import statistics
import sys
import threading
import time
from contextlib import contextmanager
from itertools import product
from pathlib import Path

from interfaces import home_of
from playwright.sync_api import sync_playwright
from scale import sentences
from serving import serving

from sagekin import Agent, Life, ScriptedCarrier
from sagekin.background import inbox
from sagekin.interfaces.http import server

PAGES = [
    "chat",
    "today",
    "library",
    "more",
    "facts",
    "timeline",
    "learned",
    "skills",
    "health",
    "settings",
]
CONVERSATIONS = 1000
READY = """window.ready = new Promise((resolve) => new MutationObserver(() => {
    if (document.querySelector(".page[aria-busy=false]")) resolve(performance.now());
}).observe(document, { subtree: true, attributes: true }));"""
SIZES = {"desk": {"width": 1280, "height": 800}, "phone": {"width": 375, "height": 740}}
NOTE = """---
tags: [home]
---
# Boiler
The boiler is a Vaillant ecoTEC, fitted in **May 2021**.

## Service
It is serviced each October by Hartley Heating.

| Year | Cost |
|---|--:|
| 2024 | 90 |
| 2025 | 95 |

## To do
- [ ] Bleed the radiators due 2020-01-05
"""
REPLY = """Hartley Heating services it each **October**. The costs so far:

| Year | Cost |
|---|--:|
| 2024 | 90 |
| 2025 | 95 |

```
pressure: 1.2 bar
```"""


@contextmanager
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


def speed(folder: Path) -> None:
    home = home_of(folder, 100_000)
    with Agent.open(home, carrier=ScriptedCarrier("Noted.")) as agent:
        for text in sentences(5, CONVERSATIONS, 12)[len(agent.conversations.newest("", 10**6)) :]:
            agent.ask(text, new=True, without=["memory"])
        while len(agent.conversations.messages(last := agent.conversations.newest()[0].id)) < 40:
            agent.ask("And the next one?", conversation=last, without=["memory"])
        agent.embed()
        with serving(home) as (_, url), browser() as chromium:
            page = chromium.new_page(viewport=SIZES["desk"])
            page.add_init_script(READY)
            page.goto(f"{url}/#token=t")
            for name in [f"chat/{last}", *PAGES]:
                times = []
                for _ in range(7):
                    page.goto("about:blank")
                    page.goto(f"{url}/#{name}")
                    times.append(page.evaluate("window.ready"))
                print(f"{name}: {statistics.median(times):.0f} ms from a new load")
            page.goto(f"{url}/#today")
            delays = []
            for number in range(10):
                time.sleep(0.37)
                job, started = agent.schedule("in 9 days", f"Job {number}"), time.perf_counter()
                page.get_by_text(f"Job {number}").first.wait_for()
                delays.append(time.perf_counter() - started)
                agent.unschedule(job.seq)
            print(f"another process's change shows in at most {max(delays):.2f} s")


def lived_in(folder: Path) -> Agent:
    (work := folder / "work").mkdir()
    (folder / "notes").mkdir()
    (folder / "notes" / "Boiler.md").write_text(NOTE)
    for number in range(1, 5):
        (work / f"IMG_{number}.tmp").write_text("x")
    deleting = [{"delete_file": {"path": ".", "name": "*.tmp"}}]
    facts = {"facts": [{"subject": "I", "relation": "lives in", "value": "Leeds"}]}
    agent = Agent.open(folder / "home", carrier=ScriptedCarrier(json.dumps(facts)))
    agent.set_profile(name="Fern", workspace=work, zone="Europe/London")
    agent.remember("I live in Leeds.", "2021-03-01")
    agent.dream()
    agent.close()
    replies = ScriptedCarrier(lambda asked: json.dumps(deleting) if asked.schema else REPLY)
    agent = Agent.open(folder / "home", carrier=replies)
    agent.import_paths(folder / "notes", wait=True)
    agent.ask("Delete all the tmp files.")
    agent.ask("Who services the boiler?", new=True)
    agent.schedule("every Friday at 16:00", "Put the bins out", reminder=True)
    agent.order("When a PDF lands in inbox/, tell me what it is about")
    agent.instruct("Use metric units.")
    agent.law.enact("forbid", "read", "private")
    agent.tokens.issue("My phone", ["chat"])
    agent.teach("archive {file}", [("move_file", {"source": "{file}", "target": "attic/"})])
    agent.suppose("The disk is full.", "df .", "100%")
    example = Path(__file__).parents[1] / "examples/skills/ticket-triage"
    agent.skills.add(shutil.copytree(example, folder / example.name))
    inbox.post(agent.record, "Reminder", "Ring the dentist")
    return agent


def screens(folder: Path, axe: str) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    with lived_in(folder) as agent, Life(agent) as life, server.listen("127.0.0.1", 0) as port:
        running = server.serving(server.application(agent, life, "t"))
        threading.Thread(target=running.run, args=([port],), daemon=True).start()
        asked, deleted = (each.id for each in agent.conversations.newest())
        places = [*PAGES, f"chat/{asked}", f"chat/{deleted}", "conversations"]
        visits = [(each, "") for each in [*places, *(f"welcome/{n}" for n in range(1, 5))]]
        visits += [(f"chat/{asked}", "Boiler.md"), (f"chat/{asked}", "Why")]
        visits += [(f"chat/{asked}", "Forget"), ("settings", "Choose another")]
        visits += [("library", "Add a mailbox"), ("today", "Add a reminder"), ("more", "Sign out")]
        with browser() as chromium:
            found = [
                violation
                for look in product(SIZES, ("light", "dark"))
                for violation in _seen(chromium, port.getsockname()[1], look, visits, folder, axe)
            ]
        running.should_exit = True
    print(*found, f"{4 * len(visits)} screens, {len(found)} violations", sep="\n")


def _seen(chromium, port, look, visits, folder, axe):
    page = chromium.new_page(viewport=SIZES[look[0]], color_scheme=look[1])
    page.on("pageerror", print)
    page.goto(f"http://127.0.0.1:{port}/#token=t")
    page.evaluate(Path(axe).read_text())
    for place, pressed in visits:
        page.evaluate("place => { location.hash = '#more'; location.hash = place }", place)
        page.wait_for_timeout(100)
        page.locator(".page[aria-busy=false]").wait_for()
        if pressed:
            page.get_by_role("button", name=pressed, exact=True).first.click()
            page.wait_for_timeout(500)
        name = "-".join([*look, place.replace("/", "-"), pressed]).strip("-")
        page.screenshot(path=folder / f"{name}.png")
        for each in page.evaluate("axe.run()")["violations"]:
            yield f"{name}: {each['impact']}: {each['id']}, at {each['nodes'][0]['html'][:120]}"
    page.close()


if __name__ == "__main__":
    {"speed": speed, "screens": screens}[sys.argv[1]](Path(sys.argv[2]), *sys.argv[3:])
