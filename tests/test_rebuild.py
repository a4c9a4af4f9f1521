"""`rebuild` gives the views that a random life kept up as it went.

For a longer search: LIVES=20 LIFE_STEPS=1000 pytest tests/test_rebuild.py
"""

import os
import random
import re
import time
from collections import Counter
from contextlib import suppress

import pytest
from support import DONE, call, proposing, report, settle, views

from sagekin import InputError, Life, Terms, ToolError
from sagekin.background.modes import Vitals
from sagekin.memory.notes import Note
from sagekin.memory.recall import Recall
from sagekin.models import meter
from sagekin.record import Draft, Record, store

LIVES, STEPS = int(os.environ.get("LIVES", 1)), int(os.environ.get("LIFE_STEPS", 175))
COMPARED_EVERY = 25
TOWNS = ["Oslo", "Lima", "Quito", "東京"]
FILES = ["ant.txt", "bee.txt", "cow.txt", "dog.txt"]
extract = proposing({town: [("me", "lives in", town)] for town in TOWNS})


def model(request):
    """It draws facts, and moves or deletes the file that a request names."""
    if not request.schema or "facts" in request.schema.get("properties", ()):
        return extract(request)
    asked = re.search(r"Request: (Archive|Delete) (\S+\.txt)", request.messages[-1].content, re.I)
    if not asked:
        return DONE
    if asked[1] == "Delete":
        return call("delete_file", path=asked[2])
    return call("move_file", source=asked[2], target="attic/")


class Owner:
    """Each public method is a thing that an owner does, with whatever is at hand."""

    def __init__(self, open_agent, workspace, clock, chance):
        self._open, self._workspace, self._clock = open_agent, workspace, clock
        self._chance, self.agent = chance, open_agent(model)
        self._archived = 0

    def _any(self, things):
        if not (things := list(things)):
            raise InputError("There is none yet.")
        return self._chance.choice(things)

    def _line(self):
        return f"I moved to {self._any(TOWNS)} {self._any(['yesterday', 'by train', 'in 2019'])}."

    def _file(self):
        (self._workspace / (name := self._any(FILES))).write_text(self._line())
        return name

    def remember(self):
        self.agent.remember(self._line(), peer=self._any([None, None, "Wen"]))

    def import_a_file(self):
        file = self._workspace / self._any(["diary.md", "letters.md"])
        file.write_text("\n\n".join(self._line() for _ in range(self._any([1, 3]))))
        self.agent.import_paths(file, mine=self._any([True, False]))

    def talk(self):
        for _ in range(2):
            self.agent.ask(self._any([self._line(), "Where do I live?", "No, that is wrong."]))

    def dream(self):
        self.agent.dream(steps=9)

    def correct(self):
        self.agent.correct(self._any(self.agent.facts()).seq, self._any(TOWNS))

    def retract(self):
        self.agent.retract(self._any(self.agent.facts(history=True)).seq)

    def act(self):
        tool = self._any(["write_file", "append_file", "delete_file", "read_file"])
        text = {"text": self._line()} if tool in {"write_file", "append_file"} else {}
        self.agent.act(tool, {"path": self._any([self._file(), "none.txt"]), **text})

    def give_a_chore(self):
        for _ in range(2):
            self._archived += 1
            (self._workspace / f"old{self._archived}.txt").touch()
            self.agent.ask(f"Archive old{self._archived}.txt", new=True)

    def approve(self):
        self.agent.ask(f"Delete {self._file()}", new=True)
        self.agent.approve(self._any(self.agent.pending()).act.seq)
        self.agent.resume()

    def deny(self):
        self.agent.ask(f"Delete {self._file()}", new=True)
        self.agent.deny(self._any(self.agent.pending()).act.seq)

    def undo(self):
        self.agent.undo(self._any(act for act in self.agent.acts(4) if act.status == "done").seq)

    def write_a_page(self):
        self.agent.write_page(self._any(["Garden", "garden", "Car"]), self._any([self._line(), ""]))

    def judge(self):
        judged = self._any(self.agent.log(6, kinds=["reply", "act", "notification"]))
        self.agent.feedback(judged.seq, self._any([True, True, False]))

    def change_the_law(self):
        law, stance = self.agent.law, self._any(["allow", "ask", "forbid"])
        law.enact(stance, self._any(["write", "delete"]), self._any(FILES), Terms(lasting="2h"))
        if self._any([True, False]):
            law.remove(self._any(law.show().rules))

    def schedule(self):
        text = self._any(["Say how things are.", f"Delete {self._file()}"])
        when = self._any(["hourly", "in 5 minutes"])
        self.agent.schedule(when, text, tz="UTC", reminder=self._any([True, False, False]))
        if len(jobs := self.agent.jobs()) > 2:
            self.agent.unschedule(self._any(jobs).seq)

    def order(self):
        self.agent.order(f"when freezer is above -10, {self._any(['tell me', 'say why'])}")
        if len(orders := self.agent.orders()) > 1:
            self.agent.cancel_order(self._any(orders))

    def serve(self):
        with Life(self.agent, vitals=Vitals) as life:
            report(life, self._clock, "mqtt:freezer", [-18, -18.2, -18.1, self._any([-18, -3])])
            report(life, self._clock, "hook:mail", [f"Fire alarm in {self._any(TOWNS)}!"])
            if self._any([True, False]):
                settle(life)

    def drop_a_file(self):
        self._archived += 1
        (inbox := self._workspace / "inbox").mkdir(exist_ok=True)
        order = self.agent.order("when a file lands in inbox/, archive it")
        time.sleep(0.02)  # Files are dated in ticks.
        (inbox / f"new{self._archived}.txt").write_text(self._line())
        with Life(self.agent, vitals=Vitals) as life:
            life._triggers.on_files(inbox, [inbox])
            settle(life)
        self.agent.cancel_order(order)

    def forget_an_event(self):
        self.agent.forget([self._any(e for e in self.agent.log(150) if e.kind != "profile").seq])

    def forget_words(self):
        self.agent.forget(match=self._any([*FILES, *(f"{town} by train" for town in TOWNS)]))

    def rotate_the_key(self):
        self.agent.rotate_key()

    def restart(self):
        self.agent.close()
        self.agent = self._open(model)

    def write_with_no_views(self):
        """As the hook of another agent does. The views catch up at the next write."""
        record = self.agent.record
        bare = Record(record.path, record.signer, [], record.clock)
        bare.add(Draft(Note(text=f"Written beside the views, at {record.size}."), "owner"))
        bare.close()
        self.remember()


class RollbackError(Exception):
    pass


def readings(agent):
    return agent.facts(history=True), agent.acts(999), agent.trust(), agent.procedures()


@pytest.mark.parametrize("seed", range(LIVES))
def test_rebuild_gives_the_same_views_after_a_random_life(
    open_agent, workspace, clock, monkeypatch, seed
):
    monkeypatch.setattr(meter, "GRACE_SECONDS", 0)
    monkeypatch.setattr(store, "PAGE", 37)  # So that a replay crosses pages, as a real one does.
    monkeypatch.setattr(Recall, "_reranker", None)  # It takes half the time, and feeds no view.
    chance = random.Random(seed)
    owner = Owner(open_agent, workspace, clock, chance)
    deeds = [name for name in vars(Owner) if not name.startswith("_")]
    plan = [deeds[step % len(deeds)] for step in range(STEPS)]
    chance.shuffle(plan)
    done, filled = Counter(), set()
    for step, deed in enumerate(plan, 1):
        clock.advance(minutes=chance.choice([1, 1, 1, 90]))
        with suppress(InputError, ToolError):  # Such as an undo of a file that has changed since.
            getattr(owner, deed)()
            done[deed] += 1
        if step % COMPARED_EVERY == 0:
            # A later erasure could hide a difference. Rolling back keeps the views as they grew.
            before = views(owner.agent)
            with suppress(RollbackError), owner.agent.record.writing():
                owner.agent.record.rebuild()
                assert views(owner.agent) == before, f"after {plan[:step][-COMPARED_EVERY:]}"
                raise RollbackError
            filled |= {name for name, rows in before.items() if rows}
    agent = owner.agent
    before = views(agent), readings(agent)
    agent.rebuild()
    assert (views(agent), readings(agent)) == before
    assert set(done) == set(deeds)
    assert filled == set(before[0])
    assert agent.log(1, kinds=["procedure"])
