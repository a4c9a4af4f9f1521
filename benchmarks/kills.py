"""SIGKILL at random moments of importing, acting, forgetting and consolidating: what survives?

    python benchmarks/kills.py [--kills 200] [--seed 0] [--only WORK] [--json]

Each kind of work is a list of operations on a prepared home. It is run whole to time it. Then, for
each kill, a forked child opens a fresh copy of the home and reports as each operation begins and
returns, and is killed at a moment drawn evenly from the work's time. An operation that returned is
acknowledged. The home is then opened again, checked, made to finish the work, and checked again.

The model is scripted. Imports commit every 100 rows, so that a small file takes several commits.
The seed fixes the moments aimed at, and the scheduler has a say in where they land. A kill leaves
the kernel's cache whole, so this says nothing of a power cut.
"""

import argparse
import gc
import json
import os
import random
import shutil
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from sagekin import Agent, InputError, SagekinError, ScriptedCarrier
from sagekin.memory import ingest

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support import DONE, call, held, proposing, tree, views

HANG_SECONDS = 300
Operations = dict[str, Callable[[], object]]
Faults = Iterator[str]


@dataclass
class Run:
    """What a child reported before it ended, and what was found afterwards."""

    seconds: dict[str, float] = field(default_factory=dict)
    """Of each operation that was acknowledged."""
    cut: str | None = None
    killed: bool = False
    by_bystander: bool = False
    unknown: int = 0
    strays: int = 0
    """Scratch files left in the workspace."""
    faults: list[str] = field(default_factory=list)


class Work:
    has_bystander = False
    """Whether, at every other kill, a process that had the home open all along carries on."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.home, self.files = folder, folder / "home", folder / "work"

    def open(self) -> Agent:
        return Agent.open(self.home, carrier=ScriptedCarrier(self.model))

    def model(self, request) -> str:
        return "Noted."

    def warm_up(self, agent: Agent) -> None:
        """Load what the first operation would, so that no kill is spent on that."""

    def as_left(self, run: Run) -> Faults:
        """Faults in the files, before any program has had the chance to mend them."""
        yield from ()


class Importing(Work):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.texts = {
            "a.jsonl": [f"Row {n % 240} of the first file." for n in range(250)],
            "b.jsonl": [f"Row {n} of the second file." for n in range(250)],
            "edited.md": [f"Paragraph {n} of a diary. {'It rained. ' * 8}End." for n in range(150)],
        }
        self.dropped = [f"An old paragraph, number {n}. {'It snowed. ' * 8}End." for n in range(20)]

    def prepare(self, agent: Agent) -> None:
        (self.files / "edited.md").write_text("\n\n".join(self.dropped))
        agent.import_paths(self.files / "edited.md")
        for name, texts in self.texts.items():
            rows = "\n".join(json.dumps({"text": text}) for text in texts)
            (self.files / name).write_text("\n\n".join(texts) if name.endswith("md") else rows)

    def operations(self, agent: Agent) -> Operations:
        return {
            f"import {name}": partial(agent.import_paths, self.files / name) for name in self.texts
        }

    def check(self, agent: Agent, run: Run) -> Faults:
        found = Counter(held(agent))
        for name, texts in self.texts.items():
            if f"import {name}" in run.seconds and Counter(texts) - found:
                yield f"lost: rows of {name}"
        agent.import_paths(self.files)
        found = Counter(held(agent))
        wanted = Counter(text for texts in self.texts.values() for text in texts)
        if found - wanted:
            yield f"repeated: {(found - wanted).total()} records too many after importing again"
        if wanted - found:
            yield f"unfinished: {(wanted - found).total()} records missing after importing again"


class Acting(Work):
    """Each act appends a line of its own, so a line twice is an act twice."""

    ROUNDS, LOGS = 2, 12

    def model(self, request) -> str:
        if not request.schema:
            return "Noted."
        texts = [message.content for message in request.messages]
        start = max(at for at, text in enumerate(texts) if "Request: " in text)
        word = texts[start].partition("Add ")[2].split()[0]
        steps = [
            call("append_file", path="guarded.txt", text=f"{word}-first"),
            call("append_file", path="open.txt", text=f"{word}-second"),
            DONE,
        ]
        return steps[sum("Added 1 line" in text for text in texts[start:])]

    def prepare(self, agent: Agent) -> None:
        agent.law.enact("ask", "write", "guarded.txt")
        agent.law.enact("allow", "delete", "logs")
        (self.files / "logs").mkdir()
        for name in ("open.txt", "guarded.txt"):
            (self.files / name).touch()
        for n in range(self.LOGS):
            (self.files / f"logs/{n}.log").write_text(f"log {n}")
        self.logs = tree(self.files / "logs")
        self.deletion = agent.act("delete_file", {"path": "logs/*.log"}).seq

    def warm_up(self, agent: Agent) -> None:
        agent.check("read_file", {"path": "open.txt"})
        agent.index.encoder()

    def operations(self, agent: Agent) -> Operations:
        def act(tool: str, path: str, text: str) -> Callable[[], object]:
            return partial(agent.act, tool, {"path": path, "text": text})

        def approve() -> None:
            agent.approve(agent.pending()[0].act.seq)

        found: Operations = {"undo logs": partial(agent.undo, self.deletion)}
        for n in range(self.ROUNDS):
            found[f"append plain{n}"] = act("append_file", "open.txt", f"plain{n}")
            found[f"write new{n}"] = act("write_file", f"new{n}.txt", f"new{n}\n")
            found[f"request asked{n}"] = act("append_file", "guarded.txt", f"asked{n}")
            found[f"approve asked{n}"] = approve
            request = f"Add task{n} to guarded.txt and to open.txt"
            found[f"request task{n}-first"] = partial(agent.ask, request, new=True)
            found[f"approve task{n}-first"] = approve
            found[f"resume task{n}-second"] = agent.resume
        return found

    def check(self, agent: Agent, run: Run) -> Faults:
        yield from self._against_the_files(agent, run)
        unknown = [act.seq for act in agent.acts(100) if act.status == "unknown"]
        for act in agent.acts(100):
            with suppress(InputError):  # Only one that still waits may run.
                agent.approve(act.seq)
        agent.resume()
        with suppress(SagekinError):  # It may be undone already.
            agent.undo(self.deletion)
        yield from self._against_the_files(agent, run)
        if not self._is_undone(agent):
            yield "unfinished: an undo that was cut off cannot be finished"
        if [act.seq for act in agent.acts(100) if act.status == "unknown"] != unknown:
            yield "repeated: an act with no outcome was taken up again"
        run.strays = len(list(self.files.rglob(".*")))

    def _is_undone(self, agent: Agent) -> bool:
        restored = tree(self.files / "logs").items() >= self.logs.items()
        return restored and agent.acts(100)[0].status == "undone"

    def _against_the_files(self, agent: Agent, run: Run) -> Faults:
        files = list(self.files.glob("[!.]*.txt"))
        lines = Counter(line for file in files for line in file.read_text().split())
        acts = agent.acts(100)
        states = {act.args["text"].strip(): act.status for act in acts if "text" in act.args}
        for name in run.seconds:
            verb, line = name.split()
            if verb == "undo":
                if not self._is_undone(agent):
                    yield "lost: an undo"
            elif line not in states or (verb != "request" and states[line] != "done"):
                yield f"lost: {name}"
        yield from (f"repeated: {line}" for line, count in lines.items() if count > 1)
        for line in {*lines, *states}:
            possible = {"done", "unknown"} if lines[line] else {"pending", "unknown", "failed"}
            if states.get(line) not in possible:
                yield f"misreported: {line} is {states.get(line)}, and written {lines[line]} times"
        ran = [act for act in acts if act.decision.verdict == "allow" and not act.outcome]
        if any(act.status != "unknown" for act in ran) or agent.status().unknown != len(ran):
            yield "misreported: an act with no outcome is not called unknown"
        if any(file.name.startswith("new") and not file.read_text() for file in files):
            yield "torn: a new file was left empty"


class Forgetting(Work):
    """Each code is in a note, its vector, the keywords, a fact, a reply and a copy for undo."""

    has_bystander = True
    CODES = tuple(f"zqx{n}kv4471" for n in range(4))

    def model(self, request) -> str:
        table = {code: [("me", f"door {n} code", code)] for n, code in enumerate(self.CODES)}
        return proposing(table)(request)

    def prepare(self, agent: Agent) -> None:
        for n in range(100):
            agent.remember(f"The plant on shelf {n} was watered.", peer="neighbour")
        notes = {}
        for n, code in enumerate(self.CODES):
            notes[code] = agent.remember(f"My door {n} code is {code}.")
            agent.ask(f"Is {code} right?", new=True, without=["memory", "facts", "specialists"])
            (self.files / "code.txt").write_text(code)
            agent.act("write_file", {"path": "code.txt", "text": "Gone."})
        agent.dream()
        agent.embed()
        with agent.record.reading() as db:
            vectors = dict(db.execute("SELECT seq, vector FROM vectors"))
        self.traces = {code: (code.encode(), vectors[seq]) for code, seq in notes.items()}
        self.events = {code: agent.forget(match=code, dry_run=True).erased for code in self.CODES}

    def operations(self, agent: Agent) -> Operations:
        return {f"forget {code}": partial(agent.forget, match=code) for code in self.CODES}

    def as_left(self, run: Run) -> Faults:
        for name in run.seconds:
            yield from self._traces_of(name.split()[1])

    def check(self, agent: Agent, run: Run) -> Faults:
        for code, seqs in self.events.items():
            gone = {event.body is None for event in agent.record.get(seqs)}
            if len(gone) > 1:
                yield f"torn: only part of {code} was erased"
            elif gone == {False} and f"forget {code}" in run.seconds:
                yield f"lost: the erasure of {code}"
            elif gone == {True} and not run.by_bystander:
                yield from self._traces_of(code)
        if run.cut:
            agent.forget(match=run.cut.split()[1])
            yield from self._traces_of(run.cut.split()[1])

    def _traces_of(self, code: str) -> Faults:
        """Reading drops this process's locks on the database, which no other is using now."""
        for name, data in tree(self.home).items():
            if data and any(trace in data for trace in self.traces[code]):
                yield f"trace: {code} is in {name}"


class Dreaming(Work):
    PLACES, TALKS, STEPS = 24, 3, 5

    def model(self, request) -> str:
        table = {f"Town{n}.": [("me", "visited", f"Town{n}")] for n in range(self.PLACES)}
        return proposing(table)(request)

    def prepare(self, agent: Agent) -> None:
        for n in range(self.PLACES):
            agent.remember(f"I visited Town{n}.")
        turns = [
            {"text": f"Turn {n}.", "speaker": "Wen", "thread": str(n // 4), "time": "2024-03-01"}
            for n in range(4 * self.TALKS)
        ]
        (self.files / "talks.jsonl").write_text("\n".join(map(json.dumps, turns)))
        agent.import_paths(self.files / "talks.jsonl")

    def operations(self, agent: Agent) -> Operations:
        return {f"dream {n}": partial(agent.dream, steps=self.STEPS) for n in range(6)}

    def check(self, agent: Agent, run: Run) -> Faults:
        if len(agent.log(999, kinds=["dreamt"])) < self.STEPS * len(run.seconds):
            yield "lost: steps of a dream"
        agent.dream()
        found = (len(agent.log(999, kinds=["fact"])), len(agent.digests()))
        if found[0] > self.PLACES or found[1] > self.TALKS:
            yield f"repeated: {found[0]} facts and {found[1]} digests"
        elif found != (self.PLACES, self.TALKS):
            yield f"unfinished: {found[0]} facts and {found[1]} digests"


WORKS = {"import": Importing, "act": Acting, "forget": Forgetting, "dream": Dreaming}


def child(work: Work, reports: int) -> None:
    """Waits for SIGUSR1, and then writes a line before and after each operation."""
    try:
        signal.alarm(HANG_SECONDS)
        agent = work.open()
        work.warm_up(agent)
        signal.sigwait([signal.SIGUSR1])
        for name, operation in work.operations(agent).items():
            os.write(reports, f"{json.dumps([name, None])}\n".encode())
            start = time.perf_counter()
            operation()
            os.write(reports, f"{json.dumps([name, time.perf_counter() - start])}\n".encode())
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def run_until(work: Work, moment: tuple[str, float] | None, forked: Callable[[], object]) -> Run:
    """`moment` is an operation, and the seconds into it at which to kill."""
    gc.collect()  # Closed agents may still hold the embedder's threads, which no fork survives.
    reading, writing = os.pipe()
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
    if not (pid := os.fork()):
        child(work, writing)
    os.close(writing)
    forked()
    os.kill(pid, signal.SIGUSR1)
    run = Run()
    with os.fdopen(reading) as reports:
        for name, seconds in map(json.loads, reports):
            run.cut = name if seconds is None else None
            if seconds is not None:
                run.seconds[name] = seconds
            elif moment and name == moment[0]:
                time.sleep(moment[1])
                os.kill(pid, signal.SIGKILL)
    code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    run.killed = code == -signal.SIGKILL
    if code and not run.killed:
        sys.exit(f"The child failed by itself, in {run.cut}.")
    return run


def trial(work: Work, moment: tuple[str, float] | None, by_bystander: bool) -> Run:
    shutil.rmtree(work.folder)
    shutil.copytree(work.folder.with_suffix(".prepared"), work.folder)
    with ExitStack() as stack:
        early = []
        run = run_until(work, moment, lambda: by_bystander and early.append(work.open()))
        run.by_bystander = by_bystander
        run.faults += work.as_left(run)
        try:
            agent = stack.enter_context(early[0] if early else work.open())
            run.unknown = agent.status().unknown
            agent.verify()
            run.faults += work.check(agent, run)
            before = views(agent)
            agent.rebuild()  # It verifies first.
            after = views(agent)
            run.faults += (f"views: {name}" for name in after if after[name] != before[name])
        except SagekinError as error:
            run.faults.append(f"unsound: {error}")
    return run


def measure(work: Work, kills: int, chance: random.Random) -> dict[str, object]:
    work.files.mkdir(parents=True)
    with work.open() as agent:
        agent.set_profile(workspace=work.files)
        work.prepare(agent)
    shutil.copytree(work.folder, work.folder.with_suffix(".prepared"))
    with work.open() as agent:  # So that the children inherit all that it imports.
        for operation in work.operations(agent).values():
            operation()
    del agent, operation
    whole = trial(work, None, False)
    runs = []
    while len(runs) < kills:
        [name] = chance.choices(list(whole.seconds), list(whole.seconds.values()))
        moment = name, chance.random() * whole.seconds[name]
        run = trial(work, moment, work.has_bystander and len(runs) % 2 == 1)
        if run.killed or run.faults:  # A child that had finished was not killed.
            runs.append(run)
    return {
        "kills": len(runs),
        "mid_operation": sum(run.cut is not None for run in runs),
        "acknowledged": sum(len(run.seconds) for run in runs),
        "unknown_acts": sum(run.unknown for run in runs),
        "scratch_files": sum(run.strays for run in runs),
        "faults": [f"{fault} (cut: {run.cut})" for run in (whole, *runs) for fault in run.faults],
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", choices=WORKS)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    ingest.BATCH = 100
    names, figures = [options.only] if options.only else list(WORKS), {}
    with tempfile.TemporaryDirectory() as scratch:
        for nth, name in enumerate(names):
            share = len(range(nth, options.kills, len(names)))
            work = WORKS[name](Path(scratch).resolve() / name)
            figures[name] = found = measure(work, share, random.Random(f"{options.seed} {name}"))
            if not options.json:
                counts = found | {"faults": len(found["faults"])}
                summary = ", ".join(f"{n} {what}" for what, n in counts.items())
                print(f"{name}: {summary}", *found["faults"], sep="\n  ", flush=True)
    if options.json:
        print(json.dumps(figures))
    sys.exit(any(found["faults"] for found in figures.values()))
