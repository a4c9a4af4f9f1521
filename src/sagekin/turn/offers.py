"""Which few tools a request is offered. A small model chooses badly among many.

A tool is offered on a fair chance, since the model has the last word: it sees the request and the
turn before it, and can still just answer.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

from sagekin.actions.tools.protocol import ToolSpec
from sagekin.language import chores, marks, pronouns
from sagekin.language.intent import SURE, VERY_SURE, Meaning
from sagekin.learning import equivalents
from sagekin.learning.trust import Trust
from sagekin.turn.matcher import Matcher

FAIR_CHANCE = 0.3
FILES: tuple[str, ...] = (
    "read_file",
    "write_file",
    "append_file",
    "edit_file",
    "move_file",
    "copy_file",
)
FILES += ("delete_file", "list_files", "search_files", "python")
AGENDA: tuple[str, ...] = ("remind", "schedule", "add_order", "agenda", "reschedule", "cancel")
LISTS = ("list_add", "list_read", "list_tick", "list_remove", "list_clear")
SUMS = ("calculate", "count_days", "time_in")
EVERYDAY = (*AGENDA, *LISTS, *SUMS)
"""These are offered together, since one message often asks for two of them."""
TOOLS_FOR = {
    "reminder": ("remind",),
    "job": ("schedule",),
    "order": ("add_order",),
    "move": ("reschedule",),
    "cancel": ("cancel",),
    "agenda": ("agenda",),
    "list": ("list_add",),
    "removal": ("list_tick", "list_remove", "list_clear"),
    "swap": ("list_remove", "list_add"),
    "remainder": ("list_tick",),
    "listing": ("list_read",),
    "sum": SUMS,
}
"""The tools for each everyday kind of request."""
OUTLINE = "outline"
CHORE_TOOLS = {
    "find": ("find_files",),
    "rename": ("rename_files", "move_file"),
    "sort": ("sort_files", "move_file"),
    "move": ("move_file",),
    "copy": ("copy_file",),
    "delete": ("delete_file",),
    "replace": ("replace_text", "rename_files"),
    "folder": ("make_folder",),
    "pack": ("pack",),
    "unpack": ("unpack",),
    "table": ("table",),
    "setting": ("set_values",),
    "machine": ("machine",),
}
"""The tools for each kind of chore."""
_ARRANGING = ["find", "rename", "sort", "move", "copy", "folder", "pack", "setting"]
OPERATIONS = {OUTLINE, *(name for names in CHORE_TOOLS.values() for name in names)} - set(FILES)
"""Those that a small model is shown only by the plan for chores."""
LOOKING = {OUTLINE, "read_file", "list_files", "search_files", "find_files", "table", "machine"}
CHANGING = {*FILES, *OPERATIONS} - LOOKING - {"python"}
"""The tools that change files."""
TIMED_KINDS = ("reminder", "job", "move", "cancel", "agenda")
TALK = ("memory", "remark", "general", "clock", "compose", "instruction")


@dataclass(frozen=True)
class Offered:
    names: tuple[str, ...] = ()
    distrusted: Mapping[str, str] = field(default_factory=dict)
    """The tools that gave way to an equivalent which has done better, each with why."""


@dataclass(frozen=True)
class Offers:
    matcher: Matcher
    added_specs: Callable[[], Sequence[ToolSpec]]
    trust: Trust
    withheld: Collection[str]
    """The built-in tools of the parts that are switched off."""

    def for_request(self, request: str, meaning: Meaning, used_before: Sequence[str]) -> Offered:
        """`used_before` are the tools of an earlier turn that the request refers to."""
        specs, trust = self.added_specs(), self.trust
        is_plain = meaning.chance(*TALK) >= SURE or meaning.chance(*TOOLS_FOR) >= VERY_SURE
        added = [
            *self.matcher.tools(request, specs, is_plain=is_plain),
            *used_before,
        ]
        better = equivalents.passed_over(
            request,
            [spec for spec in specs if spec.name in added],
            lambda spec: self.matcher.equivalents(spec, specs),
            lambda name: trust.tally(name, "tool"),
        )
        distrusted = {
            name: f"{rival} was offered in place of {name}: {trust.tally(name, 'tool')}."
            for name, rival in better.items()
        }
        names = (
            *self._allowed(built_in(request, meaning)),
            *(better.get(name, name) for name in added),
        )
        return Offered(names, distrusted)

    def _allowed(self, names: Sequence[str]) -> list[str]:
        return [name for name in names if name not in self.withheld]


def built_in(request: str, meaning: Meaning) -> list[str]:
    """By the kinds of request that it may be, and by what it plainly holds, such as a path."""
    has_path, names = marks.has_path(request), list[str]()
    if has_path or meaning.in_any_part("files") >= FAIR_CHANCE:
        names += [*FILES, "remember", *for_chores(request)]
        names += ["recall"] if pronouns.speaks_of_the_owner(request, by_owner=True) else []
    is_everyday = meaning.in_any_part(*TOOLS_FOR) >= FAIR_CHANCE or marks.has_sum(request)
    # A small model takes anything with "order" in it for a standing order.
    unlikely = () if meaning.in_any_part("order") else ("add_order",)
    if has_path:  # A list or a sum in a named file is work for the file tools.
        is_timed = meaning.in_any_part(*TIMED_KINDS) >= FAIR_CHANCE
        names += [name for name in AGENDA if is_timed and name not in unlikely]
    elif is_everyday:
        names += [name for name in (*EVERYDAY, "python") if name not in unlikely]
    elif not meaning.kinds:  # With no classifier, every message is the model's to judge.
        names += EVERYDAY
    if marks.has_command(request) or meaning.in_any_part("command") >= FAIR_CHANCE:
        names += ["run", *["machine"] * ("machine" in chores.Chore.of(request).chances)]
    return [*names, "fetch"] if marks.has_url(request) else names


def for_chores(request: str) -> list[str]:
    return [OUTLINE, *(name for chore in chores.chores_in(request) for name in tools_for(chore))]


def tools_for(chore: chores.Chore) -> list[str]:
    """If its kind is in doubt, the model chooses among more. Only the kind itself may delete."""
    kinds = [*chore.chances, *_ARRANGING * (0 <= chore.chance < SURE)] if chore.chances else []
    return list(dict.fromkeys(name for kind in kinds for name in CHORE_TOOLS.get(kind, ())))
