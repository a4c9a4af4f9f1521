"""Whether a message is offered the tools that it needs, and how long reading it takes.

    python benchmarks/intents.py examples
    python benchmarks/intents.py clinc PATH/TO/validation.jsonl
    python benchmarks/intents.py languages

`examples` leaves each training sentence out in turn. `clinc` reads the validation split of
CLINC150 (Larson et al., 2019), which crowd workers wrote and labelled, and which is never trained
on. `languages` is a model-written blind set. Only counts are printed, so that the sets stay unread.
"""

import json
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from sagekin import Agent
from sagekin.language import intent
from sagekin.models.sentences import encoder

TOOLS = {"reminder": "remind", "list": "list_add", "sum": "calculate", "files": "read_file"}
CLINC = {
    "reminder": "timer alarm reminder reminder_update calendar calendar_update",
    "list": "shopping_list shopping_list_update todo_list todo_list_update",
    "sum": "calculator",
    "none": "translate definition fun_fact time date travel_suggestion nutrition_info thank_you "
    "cook_time greeting tell_joke jump_start recipe",
    "no such tool": "make_call smart_home weather book_flight text order",
}

if sys.argv[1] == "examples":
    for folder in intent.FOLDERS:
        print(f"{folder}: {intent.classifier(folder, encoder())[1].accuracy[0]:.1%}")
    sys.exit()

file = sys.argv[2] if sys.argv[2:] else Path(__file__).with_name("data") / "blind-languages.jsonl"
needs = {name: need for need, names in CLINC.items() for name in names.split()}
marks, seconds = defaultdict(list), []
with tempfile.TemporaryDirectory() as scratch, Agent.open(Path(scratch, "home")) as agent:
    agent.preview("Hello")
    for row in map(json.loads, Path(file).read_text().splitlines()):
        need, started = row.get("needs") or needs[row["intent"]], time.perf_counter()
        intent.meaning_of(row["text"])
        seconds.append(time.perf_counter() - started)
        offered = agent.preview(row["text"]).offered
        right = TOOLS[need] in offered if need in TOOLS else not offered
        for group in (need, "needs a tool" * (need in TOOLS), row.get("language"), "all"):
            marks[group].append(right)
for group, each in marks.items():
    if group:
        print(f"{group}: {sum(each)} of {len(each)} right ({statistics.mean(each):.1%})")
median, most = 1000 * statistics.median(seconds), 1000 * max(seconds)
print(f"reading: a median of {median:.1f} ms, and at most {most:.0f}")
