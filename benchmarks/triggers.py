"""Wrong triggers among requests that look like a procedure's, and right ones among rewordings.

    python benchmarks/triggers.py

Each of five procedures has 16 look-alikes of its own, and its first wording set in 24 frames of
negation, question or condition. Each request is tried on all five. All are model-written.
"""

import json
from pathlib import Path

from sagekin.procedures.wording import bind

DATA = json.loads((Path(__file__).parent / "data/look-alikes.json").read_text())


def triggered(request: str) -> list[str]:
    known = DATA["procedures"]
    return [each["wording"] for each in known if bind(each["wording"], each["slots"], request)]


def main() -> None:
    wrong, missed, others, same = [], [], 0, 0
    for each in DATA["procedures"]:
        requests = each["other"] + [frame.format(each["same"][0]) for frame in DATA["frames"]]
        wrong += [request for request in requests if triggered(request)]
        missed += [request for request in each["same"] if triggered(request) != [each["wording"]]]
        others, same = others + len(requests), same + len(each["same"])
    print(f"wrong triggers: {len(wrong)} of {others}", *wrong, sep="\n  ")
    print(f"rewordings understood: {same - len(missed)} of {same}. Not:", *missed, sep="\n  ")


if __name__ == "__main__":
    main()
