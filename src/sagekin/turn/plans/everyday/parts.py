"""Dividing a message into its requests, and judging which guide and tools each one needs."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from sagekin.language import intent
from sagekin.language.intent import SURE, VERY_SURE
from sagekin.language.words import content_terms
from sagekin.models.carriers.protocol import ToolCall
from sagekin.turn.offers import TOOLS_FOR
from sagekin.turn.plans.everyday import guides
from sagekin.turn.plans.task_prompt import Guide

UNLIKELY = 0.08
LOOKS = frozenset({"agenda", "list_read"})
NAME_WORDS = 5
"""How far after its last item a list's name may stand."""
_CLAUSES = re.compile(r"(?<=[,;.?!]) ")
_GUIDES = dict.fromkeys(("reminder", "job", "order", "move", "cancel"), guides.REMINDERS)
_GUIDES |= dict.fromkeys(("list", "swap", "removal", "remainder", "listing"), guides.LISTS)
_GUIDES |= {"agenda": guides.LISTS, "sum": guides.SUMS}
_CHANGES = dict.fromkeys(("move", "cancel", "list"), VERY_SURE) | {"swap": SURE}
"""The chance from which each is asked for a second time."""


@dataclass(frozen=True)
class Part:
    """Some of the owner's words, and the guide that is to read them."""

    words: str
    guide: Guide
    earlier: str = ""
    may_ask: bool = False
    """It is surely a request, so that a question is in order if it lacks something."""
    only: tuple[str, ...] = ()
    """The tools that it is held to, if any."""


def by_guide(chance_of: Callable[[str], float]) -> dict[Guide, float]:
    chances = dict.fromkeys(_GUIDES.values(), 0.0)
    for kind, guide in _GUIDES.items():
        chances[guide] += chance_of(kind)
    return chances


def surely(words: str) -> Guide | None:
    chances = by_guide(lambda kind: intent.chance_of(kind, words))
    return next((guide for guide, p in chances.items() if p >= VERY_SURE), None)


def tools_for(part: Part) -> set[str]:
    """The guide's tools, less those that the classifier rules out."""
    if part.only:
        return set(part.only)
    tools, pieces = set(part.guide.arguments), [part.words, *intent.parts_of(part.words)]
    likely = [
        kind
        for kind, own in TOOLS_FOR.items()
        if tools.issuperset(own) and any(intent.chance_of(kind, e) >= UNLIKELY for e in pieces)
    ]
    allowed = {tool for kind in likely for tool in TOOLS_FOR[kind]}
    if sum(intent.chance_of(kind, part.words) for kind in likely) >= VERY_SURE:
        return allowed
    # Told the right day for a reminder, a small model would sooner cancel it than move it.
    harmful = {"cancel"} if intent.gives_a_time(part.words) else set()
    return allowed | tools - {"schedule", "add_order", *harmful}


def undone(words: str, calls: Sequence[ToolCall]) -> Part | None:
    """A change that was plainly asked for, where the model only looked, or did half of a swap."""
    used = {call.name for call in calls}
    for kind, least in _CHANGES.items():
        missing = tuple(tool for tool in TOOLS_FOR[kind] if tool not in used)
        is_all_there_was = used and used <= LOOKS.union(TOOLS_FOR[kind])
        if missing and is_all_there_was and intent.chance_of(kind, words) >= least:
            return Part(words, _GUIDES[kind], only=missing)
    return None


def overlooked(words: str, calls: Sequence[ToolCall]) -> Part | None:
    """A further request, in the words after those that the calls have copied, or before them."""
    before, after = _around(words, calls)
    used, clauses = {call.name for call in calls}, _CLAUSES.split(after)
    # Each candidate is the words that are judged, and those that the model is then given.
    tails = [(clause, " ".join(clauses[at:])) for at, clause in enumerate(clauses)]
    tails += [(piece, after) for piece in (after, *intent.parts_of(after))]
    heads = [(clause, clause) for clause in _CLAUSES.split(before)[:-1]]
    for piece, rest in (*tails, *heads):
        if len(piece.split()) >= intent.FEWEST_WORDS and (guide := surely(piece)):
            needed = tools_for(Part(piece, guide))
            is_another = piece == after and "remind" in needed and intent.gives_a_time(piece)
            if used.isdisjoint(needed) or is_another:
                met = words.partition(rest)[0].strip()
                return Part(rest, guide, met, may_ask=guide is guides.REMINDERS)
    return None


def _around(words: str, calls: Sequence[ToolCall]) -> tuple[str, str]:
    said = words.split()
    terms = [set(content_terms(word)) for word in said]

    def places(values: Iterable[object]) -> list[int]:
        copied = set(content_terms(" ".join(map(str, values))))
        return sorted(
            {next((n for n, own in enumerate(terms, 1) if e in own), 0) for e in copied} - {0}
        )

    args = [each for call in calls for each in call.args.items()]
    named = places(f"{value} list" for name, value in args if name == "list")
    if not (copied := places(value for name, value in args if name != "list") or named):
        return "", ""
    end = max([copied[-1], *(at for at in named if at <= copied[-1] + NAME_WORDS)])
    # A word or two may be left of the first request's own clause.
    after = re.sub(r"^(?:\S+ )?\S*[,;.?!] ", "", " ".join(said[end:]))
    return " ".join(said[: copied[0]]), after
