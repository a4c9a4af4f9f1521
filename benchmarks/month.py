"""Thirty days with the default model, for several owners, with each learned part on and off.

    python benchmarks/month.py live SET FOLDER [--owners N...] [--days D] [SETTING...]
    python benchmarks/month.py report FOLDER

SET is `blind`, `second` or `tuning`.
A setting is `on`, `off`, or the name of one part to leave out. Each owner has ten wants that come
up once a week, in new words each time, and two one-off wants a week. The owners, their notes, their
words and the checks are model-written.

The owner approves what waits, and answers one question back. A request *fails* if its checks do not
hold then. The owner undoes a failure and corrects it once, and undoes that too if it is still
wrong. The workspace is put back before each request, so that one failure cannot cause the next.
The agent is opened afresh each day, is rebuilt on day 15, and has a much smaller model on days 17
and 18.

Decoding is greedy, so a prompt that the model has had before gets the same reply from a file in
FOLDER, with the tokens that it cost then. That makes all settings after the first far quicker.
"""

import argparse
import hashlib
import json
import shutil
import sqlite3
import tempfile
from collections import defaultdict
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from statistics import fmean
from zoneinfo import ZoneInfo

import msgspec
import numpy as np
from many_chores import faults, files_in, lay_out

from sagekin import Agent, SagekinError
from sagekin.models.carriers.protocol import Ending

ZONE = "Europe/Berlin"
FIRST = datetime(2027, 3, 1, 10, tzinfo=ZoneInfo(ZONE))
PARTS = ("phrasings", "glossary", "pointers", "procedures", "demonstrations", "policies")
REBUILT_ON, SMALLER_ON = 15, (17, 18)
MEASURES = {"failed": "Failures", "asked": "Questions back", "tokens": "Uncached tokens"}


def replaying(carrier, db):
    generate, model = carrier.generate, carrier.describe().model

    def replay(request, on_text):
        key = hashlib.sha256(repr((model, request)).encode()).hexdigest()
        if row := db.execute("SELECT text, ending FROM replies WHERE key = ?", (key,)).fetchone():
            on_text(row[0])
            return msgspec.json.decode(row[1], type=Ending)
        pieces = []
        ending = generate(request, lambda text: (pieces.append(text), on_text(text)))
        row = (key, "".join(pieces), msgspec.json.encode(ending))
        db.execute("INSERT INTO replies VALUES (?, ?, ?)", row)
        return ending

    carrier.generate = replay


class Occasion:
    """One want, from the owner's first words to the last correction."""

    def __init__(self, agent, clock, owner, case, without):
        self.agent, self.clock, self.case, self.without = agent, clock, case, without
        self.answers, self.praises = [], owner["praises"]
        shutil.rmtree(agent.workspace, ignore_errors=True)
        agent.workspace.mkdir()
        lay_out(owner["files"] | case.get("arrive", {}), agent.workspace)
        self.before = files_in(agent.workspace)

    def live(self):
        wrong = self.attempt(self.case["say"], new=True)
        first, asked = self.answers[0], any(each.asks for each in self.answers)
        reply = self.agent.why(first.seq).reply
        chance = next((each.chance for each in reply.options if each.route == reply.route), None)
        is_mended = not wrong or not self.attempt(self.case["if_wrong"], new=False)
        if self.praises and is_mended:
            self.agent.feedback(self.answers[-1].seq, good=True)
        for job in self.agent.jobs():
            self.agent.unschedule(job.seq)
        usages = [each.usage for each in self.answers]
        return {key: self.case[key] for key in ("day", "want", "kind")} | {
            "failed": bool(wrong),
            "mended": is_mended,
            "asked": asked,
            "tokens": sum(each.prompt_tokens - each.cached_tokens for each in usages),
            "chance": chance,
        }

    def attempt(self, words, *, new):
        answers = self.say(words, new=new)
        if answers[-1].asks:
            answers += self.say(self.case["if_asked"], new=False)
        reply = "\n".join(each.answer for each in answers)
        wrong = [*faults(self.case, self.before, self.agent.workspace, reply), *self.reminders()]
        print("   ", f"WRONG: {wrong[0]}" if wrong else "right", flush=True)
        for job in self.agent.jobs() if wrong else ():
            self.agent.unschedule(job.seq)
        for action in reversed([act for each in answers for act in each.actions] if wrong else []):
            with suppress(SagekinError):  # A look has nothing to undo.
                self.agent.undo(action.seq)
        return wrong

    def say(self, words, *, new):
        self.clock[0] += timedelta(seconds=30)
        answers = [self.agent.ask(words, new=new, without=self.without)]
        while waiting := self.agent.pending():
            self.agent.approve(waiting[0].act.seq)
            answers += self.agent.resume()
        print(f"  > {words}", *(f"  < {each.answer[:400]!r}" for each in answers), sep="\n")
        self.answers += answers
        return answers

    def reminders(self):
        wanted = [self.case["reminder"]] if "reminder" in self.case else []
        jobs = self.agent.jobs()
        fits = len(jobs) == len(wanted) and all(
            f"{job.next:%Y-%m-%d %H:%M}".startswith(want["at"])
            and want["word"].lower() in job.text.lower()
            for job, want in zip(jobs, wanted, strict=True)
        )
        return [] if fits else ["reminders"]


def month(owner, folder, without, db, days):
    clock, home = [FIRST - timedelta(hours=1)], folder / "home"
    lay_out(
        {name: {"text": text, "modified": "2027-02-01"} for name, text in owner["notes"].items()},
        folder / "notes",
    )
    with Agent.open(home, clock=lambda: clock[0]) as agent:
        agent.set_profile(zone=ZONE, workspace=folder / "work")
        agent.import_paths(folder / "notes", mine=True, wait=True)
    for day in range(1, days + 1):
        with Agent.open(home, clock=lambda: clock[0]) as agent:
            if day == REBUILT_ON:
                agent.rebuild()
            if day in {SMALLER_ON[0], SMALLER_ON[-1] + 1}:
                agent.stop_engines()
                agent.use_model("smollm2-360m" if day in SMALLER_ON else "smollm3")
            replaying(agent.carrier, db)
            for nth, case in enumerate(each for each in owner["occasions"] if each["day"] == day):
                clock[0] = FIRST + timedelta(days=day - 1, minutes=5 * nth)
                print(f"day {day}, {case['want']}")
                yield Occasion(agent, clock, owner, case, without).live()


def live(options):
    options.folder.mkdir(exist_ok=True)
    db = sqlite3.connect(options.folder / "replies.db", isolation_level=None)
    db.execute("CREATE TABLE IF NOT EXISTS replies (key TEXT PRIMARY KEY, text, ending)")
    owners = json.loads((Path(__file__).parent / f"data/{options.set}-month.json").read_text())
    for setting in options.settings:
        without = {"on": (), "off": PARTS}.get(setting, (setting,))
        for number in options.owners or range(1, len(owners) + 1):
            print(f"== {setting}, owner {number}")
            scratch = options.folder / f"{setting}-{number}"
            shutil.rmtree(scratch, ignore_errors=True)
            with tempfile.TemporaryDirectory() as folder:
                rows = list(month(owners[number - 1], Path(folder), without, db, options.days))
                shutil.copytree(Path(folder, "home"), scratch)
            scratch.with_suffix(".json").write_text(json.dumps(rows))
    report(options)


def interval(values):
    """The mean, with a 95% interval by the bootstrap."""
    means = np.random.default_rng(0).choice(values, (2000, len(values))).mean(axis=1)
    return fmean(values), *np.percentile(means, [2.5, 97.5])


def week_of(row):
    return min(4, (row["day"] + 6) // 7)


def report(options):
    runs = defaultdict(list)
    for file in sorted(options.folder.glob("*.json")):
        runs[file.stem.rpartition("-")[0]] += json.loads(file.read_text())
    curves = {
        (setting, measure): [
            interval([row[measure] for row in rows if week_of(row) == week])
            for week in sorted(set(map(week_of, rows)))
        ]
        for setting, rows in runs.items()
        for measure in MEASURES
    }
    for (setting, measure), weeks in curves.items():
        cells = ("{:.2f} ({:.2f} to {:.2f})".format(*each) for each in weeks)
        print(f"{setting:15}{measure:7}", *cells, sep=" | ")
    for setting, rows in runs.items():
        if setting != "on" and len(rows) == len(runs.get("on", ())):
            later = [pair for pair in zip(rows, runs["on"], strict=True) if week_of(pair[0]) > 1]
            for measure in ("failed", "tokens") if later else ():
                change = interval([other[measure] - on[measure] for other, on in later])
                print(f"{setting} less on, after week 1, {measure}:", np.round(change, 2))
        if pairs := [(r["chance"], not r["failed"]) for r in rows if r["chance"] is not None]:
            rate = fmean(good for _, good in pairs)
            brier = fmean((chance - good) ** 2 for chance, good in pairs)
            print(f"{setting}: Brier {brier:.3f} on {len(pairs)}, base {rate * (1 - rate):.3f}")
    plot(curves, options.folder / "month.png")


def plot(curves, file):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(12, 3.6), layout="constrained")
    panels = dict(zip(MEASURES, figure.subplots(1, len(MEASURES)), strict=True))
    for (setting, measure), points in curves.items():
        means, low, high = zip(*points, strict=True)
        weeks, panel = range(1, len(means) + 1), panels[measure]
        is_main = setting in {"on", "off"}
        label = f"learning {setting}" if is_main else f"without {setting}"
        [line] = panel.plot(weeks, means, label=label, linewidth=2.5 if is_main else 1)
        if is_main:
            panel.fill_between(weeks, low, high, color=line.get_color(), alpha=0.12)
        panel.set(title=f"{MEASURES[measure]} for each want", xlabel="Week", xticks=weeks)
    panels["asked"].legend(fontsize="small")
    figure.savefig(file, dpi=90)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    living, reporting = commands.add_parser("live"), commands.add_parser("report")
    living.add_argument("set")
    for each, run in ((living, live), (reporting, report)):
        each.add_argument("folder", type=Path)
        each.set_defaults(run=run)
    living.add_argument("settings", nargs="*", default=["on", "off", *PARTS])
    living.add_argument("--owners", type=int, nargs="+")
    living.add_argument("--days", type=int, default=30)
    arguments = parser.parse_args()
    arguments.run(arguments)
