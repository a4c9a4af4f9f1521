"""Wrong triggers among requests that look like a procedure's, and right ones among rewordings.

    python benchmarks/triggers.py

In the first tuning set, each of five procedures has 16 look-alikes of its own, and its first
wording set in 24 frames of negation, question or condition. The second has 40 for each, as has the
held-out set, which was written without sight of the matcher. Each request is tried on every
procedure of its set. All are model-written.
"""

import json
from pathlib import Path

from sagekin.language.wording import bind


def measure(name: str) -> None:
    data = json.loads((Path(__file__).parent / f"data/{name}.json").read_text())
    known = data["procedures"]

    def triggered(request: str) -> list[str]:
        return [each["wording"] for each in known if bind(each["wording"], each["slots"], request)]

    wrong, missed, others, same = [], [], 0, 0
    for each in known:
        requests = each["other"] + [frame.format(each["same"][0]) for frame in data["frames"]]
        wrong += [request for request in requests if triggered(request)]
        missed += [request for request in each["same"] if triggered(request) != [each["wording"]]]
        others, same = others + len(requests), same + len(each["same"])
    print(f"{name}, wrong triggers: {len(wrong)} of {others}", *wrong, sep="\n  ")
    print(f"rewordings understood: {same - len(missed)} of {same}. Not:", *missed, sep="\n  ")


if __name__ == "__main__":
    for name in ("look-alikes", "more-look-alikes", "held-out-look-alikes"):
        measure(name)
