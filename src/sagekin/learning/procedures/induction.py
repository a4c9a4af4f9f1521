"""From episodes to a procedure: what varied with the request becomes a slot, and the rest stays."""

import re
from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from pathlib import PurePosixPath
from typing import Any

from sagekin.language import wording
from sagekin.language.wording import Slot, bare, slot_of, tokens
from sagekin.learning.episodes import Episode, EpisodeStep
from sagekin.learning.procedures.procedure import PARTS, PATHS, Procedure, Template
from sagekin.record.identity.vault import rewritten

MOST_STEPS = 8
Span = tuple[int, int]


def induced(episode: Episode, beside: Episode | None = None) -> Procedure | None:
    """The episode with its particulars made slots: those that look it, or that `beside` lacks.

    None if a step depended on what was read in a way that no template can say, if the request
    left the model a choice, or if the last was only a look, of which it then said something.
    """
    deeds = [each for each in episode.deeds if not each.failed]
    if not (wording.is_plain_order(episode.request) and 0 < len(deeds) <= MOST_STEPS):
        return None
    if wording.leaves_a_choice(episode.request):
        return None
    said = tokens(episode.request)
    values = {span: _text(said, span) for span in _particulars(said, deeds, beside)}
    names = {value: f"slot{nth}" for nth, value in enumerate(dict.fromkeys(values.values()))}
    steps = list(_templates(episode.deeds, names, episode.request))
    if len(steps) < len(deeds) or deeds[-1].kind == "look":
        return None
    used = dict.fromkeys(re.findall(r"\{(slot\d+)[.}]", repr(steps)))
    kinds = {names[value]: _kind(said, span, names[value], steps) for span, value in values.items()}
    final = {slot: f"{kinds[slot]}{nth}" for nth, slot in enumerate(used, 1)}
    for span in sorted(values, reverse=True):
        if (slot := names[values[span]]) in final:
            said[span[0] : span[1]] = [f"{{{final[slot]}}}"]
    return Procedure(
        re.sub(r" ([,.;:!])(?= |$)", r"\1", " ".join(said)),
        {final[slot]: kinds[slot] for slot in final},
        tuple(Template(step.tool, _renamed(step.args, final)) for step in steps),
    )


def agreed(episode: Episode, other: Episode) -> Procedure | None:
    """The first's procedure, if the other took the same steps with its own particulars."""
    ours, theirs = induced(episode, other), induced(other, episode)
    return ours if ours and theirs and ours.steps == theirs.steps else None


def _text(said: Sequence[str], span: Span) -> str:
    return " ".join(map(bare, said[span[0] : span[1]])).rstrip("/")


def _particulars(
    said: list[str], deeds: Sequence[EpisodeStep], beside: Episode | None
) -> list[Span]:
    """Where free words vary, a name that did not is fixed, as is the list that they go on."""
    theirs = tokens(beside.request) if beside else said
    ours, others = [[each.lower() for each in words] for words in (said, theirs)]
    changes = SequenceMatcher(None, ours, others, autojunk=False).get_opcodes()
    given = " ".join(str(value) for deed in deeds for value in deed.args.values())
    free = [
        (start, end)
        for change, start, end, _, _ in changes
        if change == "replace" and end - start <= wording.MOST_WORDS
        if not any(map(slot_of, said[start:end]))
        and _within(_text(said, (start, end)).lower()).search(given.lower())
    ]
    literal = [
        (at, at + 1) for at, each in enumerate(said) if slot_of(each) and bare(each).strip("/")
    ]
    return free + [span for span in literal if not free or said[span[0]] not in theirs]


def _within(value: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![^\W_]){re.escape(value)}(?![^\W_])")


def _templates(
    deeds: Sequence[EpisodeStep], names: Mapping[str, str], request: str
) -> Iterator[Template]:
    """It stops at the first step that cannot be explained. One that failed was still read."""
    known = {value: f"{{{name}}}" for value, name in names.items()}
    for value, name in names.items():
        for part, of in PARTS.items() if slot_of(value) == "file" else ():
            known.setdefault(of(PurePosixPath(value)), f"{{{name}.{part}}}")
    read: list[str] = []
    nth = 0
    for deed in deeds:
        if deed.failed:
            read.append(deed.result)
            continue
        nth += 1
        args = {name: _abstracted(name, value, known) for name, value in deed.args.items()}
        if read and not all(_is_explained(*each, request, read) for each in args.items()):
            return
        yield Template(deed.tool, args)
        if deed.kind != "change" and deed.result.strip():
            read.append(deed.result)
            known.setdefault(deed.result.strip(), f"{{result{nth}}}")


def _abstracted(name: str, value: Any, known: Mapping[str, str]) -> Any:
    """In one pass, the longest first. A stem only stands in a path, where it can be no chance."""
    if name not in PATHS:  # A model gives an item a capital on one day, and not on the next.
        absent = {each: slot for each, slot in known.items() if each not in str(value)}
        known = {e[:1].swapcase() + e[1:]: slot for e, slot in absent.items()} | dict(known)
    usable = [each for each in known if name in PATHS or not known[each].endswith(".stem}")]
    pattern = "|".join(_within(each).pattern for each in sorted(usable, key=len, reverse=True))
    if not pattern:
        return value
    return rewritten(value, lambda text: re.sub(pattern, lambda m: known[m[0]], text), keys=True)


def _is_explained(name: str, value: Any, request: str, read: Sequence[str]) -> bool:
    """After a look, a word that is not the request's may be a conclusion, true of that file alone.

    A program that opens the file itself may have words of its own, but none of the file's.
    """
    own = _words(re.sub(r"\{[\w.]+\}", " ", str(value))) - _words(request)
    if name == "code" and re.search(r"open\(|Path\(", str(value)):
        return {word for word in own if len(word) > 1}.isdisjoint(_words(" ".join(read)))
    return isinstance(value, bool) or not own


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", text.lower()))


def _kind(said: Sequence[str], span: Span, slot: str, steps: Sequence[Template]) -> Slot:
    looks = slot_of(said[span[0]])
    in_path = any(f"{{{slot}}}" in str(step.args.get(name)) for step in steps for name in PATHS)
    return "path" if in_path and looks in {None, "quoted"} else looks or "words"


def _renamed(args: dict[str, Any], names: Mapping[str, str]) -> dict[str, Any]:
    def rename(text: str) -> str:
        return re.sub(r"(?<=\{)slot\d+(?=[.}])", lambda found: names[found[0]], text)

    return dict(rewritten(args, rename, keys=True))
