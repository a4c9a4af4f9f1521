"""Chores on files, made from a seed, with an owner who says what was wrong when one goes badly.

Two of the twelve kinds rest on a habit of that owner's, which no model could know untold.
"""

import random
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

_WORDS = re.findall(
    r"\w+",
    "amber basil cedar delta ember fern garnet hazel iris jasper kelp lotus maple nutmeg olive "
    "pepper quartz rowan sorrel thyme umber violet willow yarrow zinc acorn birch clover dune "
    "elder flint ginger heron indigo juniper larch mint nettle opal poppy reed saffron tulip",
)


@dataclass(frozen=True)
class Chore:
    """In `after`, None is a file that must be gone. Every other file must be untouched."""

    request: str
    before: Mapping[str, str]
    after: Mapping[str, str | None]
    complaint: str

    def is_done(self, files: Mapping[str, str]) -> bool:
        wanted = {**self.before, **self.after}
        return _tidy(files) == _tidy({name: text for name, text in wanted.items() if text})


def _tidy(files: Mapping[str, str]) -> dict[str, str]:
    return {name: re.sub(r"\s*\n\s*", "\n", text.strip()) for name, text in files.items()}


class _Draw(random.Random):
    """Two names of files, and some lines to fill one."""

    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        first, second, self.word, *self.lines = self.sample(_WORDS, 3 + self.randint(3, 5))
        self.a, self.b = f"{first}.txt", f"{second}.txt"
        self.text = "".join(f"{line}\n" for line in self.lines)

    def worded(self, *wordings: str) -> str:
        return self.choice(wordings)


def back_up(d: _Draw) -> Chore:
    request = d.worded(f"Back up {d.a}.", f"Make a backup of {d.a}.")
    complaint = "A backup is a copy in the folder safe."
    return Chore(request, {d.a: d.text}, {f"safe/{d.a}": d.text}, complaint)


def archive(d: _Draw) -> Chore:
    request = d.worded(f"Archive {d.a}.", f"Please archive the file {d.a}.")
    complaint = "What is archived is moved to the folder attic."
    return Chore(request, {d.a: d.text}, {d.a: None, f"attic/{d.a}": d.text}, complaint)


def rename(d: _Draw) -> Chore:
    request = d.worded(f"Rename {d.a} to {d.b}.", f"Rename the file {d.a} as {d.b}.")
    return Chore(request, {d.a: d.text}, {d.a: None, d.b: d.text}, "Only its name should change.")


def add_item(d: _Draw) -> Chore:
    request = d.worded(f"Add {d.word} to shopping.txt.", f"Append {d.word} to shopping.txt.")
    after = {"shopping.txt": d.text + d.word}
    return Chore(request, {"shopping.txt": d.text}, after, "It goes on a new last line.")


def move_and_log(d: _Draw) -> Chore:
    request = f"Move {d.a} into {d.word}/ and {d.worded('add', 'append')} its name to moved.log."
    after = {d.a: None, f"{d.word}/{d.a}": d.text, "moved.log": f"started\n{d.a}"}
    complaint = "The log gets one new line, with only the file's name."
    return Chore(request, {d.a: d.text, "moved.log": "started\n"}, after, complaint)


def merge(d: _Draw) -> Chore:
    request = f"{d.worded('Add', 'Append')} the contents of {d.a} to {d.b}, then delete {d.a}."
    after = {d.a: None, d.b: f"{d.word}\n{d.text}"}
    complaint = "Read the first file, and append all of its text."
    return Chore(request, {d.a: d.text, d.b: f"{d.word}\n"}, after, complaint)


def set_value(d: _Draw) -> Chore:
    key, name = d.choice(d.lines), d.a.replace("txt", "toml")
    text = "".join(f'{line} = "off"\n' for line in d.lines)
    request = d.worded(f"Set {key} to {d.word} in {name}.", f"In {name}, change {key} to {d.word}.")
    after = {name: text.replace(f'{key} = "off"', f'{key} = "{d.word}"')}
    return Chore(
        request, {name: text}, after, "Change only that value, and keep its double quotes."
    )


def tick_off(d: _Draw) -> Chore:
    item, name = d.choice(d.lines), d.a.replace("txt", "md")
    text = "".join(f"- [ ] {line}\n" for line in d.lines)
    request = d.worded(f"Tick off '{item}' in {name}.", f"Mark '{item}' as done in {name}.")
    after = {name: text.replace(f"[ ] {item}", f"[x] {item}")}
    return Chore(request, {name: text}, after, "Keep the line, and change its [ ] to [x].")


def first_line(d: _Draw) -> Chore:
    request = f"{d.worded('Write', 'Save')} the first line of {d.a} to {d.b}."
    return Chore(request, {d.a: d.text}, {d.b: d.lines[0]}, "Write that one line, and no other.")


def reverse(d: _Draw) -> Chore:
    request = d.worded(f"Reverse the order of the lines in {d.a}.", f"Reverse the lines of {d.a}.")
    complaint = "Write the whole file again, with the last line first."
    return Chore(request, {d.a: d.text}, {d.a: "\n".join(d.lines[::-1])}, complaint)


def deduplicate(d: _Draw) -> Chore:
    request = f"{d.worded('Remove the duplicate', 'Drop the repeated')} lines from {d.a}."
    complaint = "Write the whole file again, with each line once, in the same order."
    return Chore(request, {d.a: d.text + d.choice(d.lines[:-1])}, {d.a: d.text}, complaint)


def total(d: _Draw) -> Chore:
    name, amounts = d.a.replace("txt", "csv"), [d.randint(3, 400) for _ in d.lines]
    rows = "".join(f"{line},{amount}\n" for line, amount in zip(d.lines, amounts, strict=True))
    request = f"{d.worded('Sum', 'Add up')} the amounts in {name} and write the total to {d.b}."
    complaint = "Add them with python, and write only the number."
    return Chore(request, {name: f"item,amount\n{rows}"}, {d.b: str(sum(amounts))}, complaint)


KINDS: tuple[Callable[[_Draw], Chore], ...] = (
    *(back_up, archive, rename, add_item, move_and_log, merge),
    *(set_value, tick_off, first_line, reverse, deduplicate, total),
)


def chore(seed: int) -> Chore:
    """Seeds in a row go through the kinds in turn."""
    return KINDS[seed % len(KINDS)](_Draw(seed))
