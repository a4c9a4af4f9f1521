"""What adding, ticking, removing, clearing and reading make of a list, and what to say of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from sagekin.actions.tools.lists import matching
from sagekin.actions.tools.lists.notes import Item, Note, Section
from sagekin.actions.tools.protocol import ToolError
from sagekin.errors import UnclearError
from sagekin.language.plurals import counted
from sagekin.language.words import squeezed

MAX_NAMED = 20
MAX_CHOICES = 5


@dataclass(frozen=True)
class Edit:
    """The note's new text. `quotes` is whether `report` holds words that only the note had."""

    text: str
    report: str
    quotes: bool = False


def read(note: Note, section: Section, where: str, said: Sequence[str]) -> Edit:
    lines = [f"- {item.text}" for item in section.items if not item.ticked]
    count = len(section.items) - len(lines)
    ticked = f" ({count:,} ticked off)" if count else ""
    if lines:
        head = f"{where} has {counted(len(lines), 'open item')}{ticked}:"
    elif count:
        head = f"{where} has no open items{ticked}."
    else:
        head = f"{where} has text, but no list." if section.prose else f"{where} is empty."
    return Edit(note.text, "\n".join([head, *lines]), quotes=True)


def add(note: Note, section: Section, where: str, said: Sequence[str]) -> Edit:
    new, there, reopened = list[str](), list[str](), dict[Item, str]()
    for text in said:
        same = [item for item in section.items if matching.is_same(text, item.text)]
        if same and all(item.ticked for item in same):
            reopened.setdefault(same[0], text)
        elif same:
            there.append(text)
        elif not any(matching.is_same(text, other) for other in new):
            new.append(text)
    # Unticking moves no line, so the section still fits the changed note.
    changed = Note(note.marked(list(reopened), ticked=False), note.suffix)
    report = [f"Added {listed(new)} to {where}."] * bool(new)
    report += [f"Reopened {listed(list(reopened.values()))} in {where}."] * bool(reopened)
    report += [f"{where} already has {listed(there)}."] * bool(there)
    return Edit(changed.added(section, new) if new else changed.text, " ".join(report))


def tick(note: Note, section: Section, where: str, said: Sequence[str]) -> Edit:
    if not said:
        return Edit(note.text, f"{where} has nothing else to tick off.")
    items, missing = _chosen(section, where, said)
    boxed = [item for item in items if item.box and not item.ticked]
    bare = [item for item in items if not item.box]
    done = [item for item in items if item.ticked]
    report = [f"Ticked off {_texts(boxed)} in {where}."] * bool(boxed)
    if bare:
        why = "as there is no box to tick" if _has_boxes(section) else "which has no checkboxes"
        report.append(f"Removed {_texts(bare)} from {where}, {why}.")
    report += [f"{where} already has {_texts(done)} ticked off."] * bool(done)
    text = Note(note.marked(boxed, ticked=True), note.suffix).without(bare)
    return Edit(text, " ".join(report + missing), _quotes(items, said))


def remove(note: Note, section: Section, where: str, said: Sequence[str]) -> Edit:
    items, missing = _chosen(section, where, said)
    report = " ".join([f"Removed {_texts(items)} from {where}.", *missing])
    return Edit(note.without(items), report, _quotes(items, said))


def clear(note: Note, section: Section, where: str, said: Sequence[str]) -> Edit:
    if not section.items:
        return Edit(note.text, f"{where} has no items to clear.")
    report = f"Cleared {counted(len(section.items), 'item')} from {where}."
    return Edit(note.without(section.items), report)


def all_but(section: Section, where: str, said: Sequence[str]) -> list[str]:
    if not said:
        return []
    spared, _ = _chosen(section, where, said)
    return [item.text for item in section.items if not (item.ticked or item in spared)]


def fit(said: str, item: Item) -> int:
    """Any open item that holds the words comes before a ticked one, which is likely an old one."""
    found = matching.item_fit(said, item.text)
    is_live = found >= matching.Fit.PART and not item.ticked
    return found and 2 * (found + len(matching.Fit) * is_live) + (not item.ticked)


def listed(names: Sequence[str], last: str = "and", most: int = MAX_NAMED) -> str:
    if len(names) > most:
        names = [*names[:most], f"{len(names) - most:,} more"]
    return f"{', '.join(names[:-1])} {last} {names[-1]}" if len(names) > 1 else "".join(names)


def _chosen(section: Section, where: str, said: Sequence[str]) -> tuple[list[Item], list[str]]:
    """The items that are meant, and a sentence on any that are not there."""
    chosen, missing = dict[Item, None](), []
    for text in said:
        fitting = matching.best(section.items, partial(fit, text))
        choices = list({squeezed(item.text): item.text for item in fitting}.values())
        if len(choices) > 1:
            raise UnclearError(f"Which one: {listed(choices, 'or', MAX_CHOICES)}?")
        if fitting:
            chosen[fitting[0]] = None
        else:
            missing.append(text)
    absent = f"{where} does not have {listed(missing, 'or')}."
    if not chosen:
        held = _texts([item for item in section.items if not item.ticked]) or "no open items"
        raise ToolError(f"{absent} It has {held}.")
    return list(chosen), [absent] * bool(missing)


def _has_boxes(section: Section) -> bool:
    return any(item.box for item in section.items)


def _texts(items: Sequence[Item]) -> str:
    return listed([item.text for item in items])


def _quotes(items: Sequence[Item], said: Sequence[str]) -> bool:
    return not {squeezed(item.text) for item in items} <= set(map(squeezed, said))
