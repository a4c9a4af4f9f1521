"""Wrong triggers among requests that look like a procedure's, and right ones among rewordings.

    python benchmarks/triggers.py [SET...]

Each request is tried on the five procedures of its set, first by their wording and then by the
default model. In the first set, each procedure has 16 look-alikes of its own, and its first wording
set in 24 frames of negation, question or condition. All are model-written.
"""

import json
import sys
import tempfile
from collections import Counter
from pathlib import Path

from sagekin import Agent
from sagekin.language.wording import bind
from sagekin.learning.procedures import matching
from sagekin.learning.procedures.procedure import Procedure


def triggered(request, known, carrier):
    """The procedure's number with its slots' values, or None, and what decided."""
    for nth, each in known.items():
        if (values := bind(each.wording, each.slots, request)) is not None:
            return (nth, values), "wording"
    if not (nth := matching.likeliest(request, known)):
        return None, "wording"
    order, _ = matching.as_its_order(carrier, known[nth], request)
    return (nth, bind(known[nth].wording, known[nth].slots, order)) if order else None, "model"


def plain(values):
    return {name: str(value).strip("/\"'").lower() for name, value in values.items()}


def measure(name, carrier):
    data = json.loads((Path(__file__).parent / f"data/{name}.json").read_text())
    listed = dict(enumerate(data["procedures"], 1))
    known = {nth: Procedure(each["wording"], each["slots"], ()) for nth, each in listed.items()}
    counts = Counter()
    for nth, each in listed.items():
        for at, request in enumerate(each["same"]):
            found, by = triggered(request, known, carrier)
            values = each["values"][at] if "values" in each else found and found[1]
            is_right = found and (found[0], plain(found[1])) == (nth, plain(values))
            outcome = "understood" if is_right else "MISREAD" if found else "missed"
            counts[f"rewordings {outcome}, by {by}"] += 1
            if not is_right:
                print("  missed:", request, found, by, flush=True)
        for request in each["other"] + [frame.format(each["same"][0]) for frame in data["frames"]]:
            found, by = triggered(request, known, carrier)
            counts[f"look-alikes {'TRIGGERED' if found else 'passed over'}, by {by}"] += 1
            if found:
                print("  wrong:", request, found, by, flush=True)
    print(name, *(f"{count:4} {what}" for what, count in sorted(counts.items())), sep="\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, Agent.open(folder) as agent:
        for name in sys.argv[1:] or ["blind-look-alikes"]:
            measure(name, agent.carrier)
