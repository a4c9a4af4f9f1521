"""Holding a small model's calls to the owner's words. It invents, translates and pads."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches
from itertools import combinations

from sagekin.errors import InputError
from sagekin.language import conditionals, intent, references
from sagekin.language.languages import other_than_english
from sagekin.language.times.once import counts_from_elsewhere
from sagekin.language.times.schedules import is_only_the_hour_of, is_readable
from sagekin.language.times.translations import corrected
from sagekin.language.words import STOP_WORDS, content_terms, terms, words
from sagekin.models.carriers.protocol import Offer, ToolCall

TIMED = frozenset({"remind", "schedule", "reschedule"})
ITEMISED = frozenset({"list_add", "list_tick", "list_remove"})
ALIKE = 0.75
"""How much of a word must have been in the message, so that a typo may be put right."""
MOST_WORDS, LONGEST_QUOTE = 50, 12
ASIDE_WORDS = 3
_PIECE = re.compile(r"\d+|[^\W\d]+")
_TEXT = {"type": "string"}


def for_the_model(offer: Offer, spoken: str, *, is_english: bool) -> Offer:
    """It copies a time's words before it rewords them, since copying is what it does best.

    It would translate what is to be kept, or invent what to tick off, so there it can only quote.
    """
    properties, required = dict(offer.parameters["properties"]), offer.parameters["required"]
    if offer.name in TIMED:
        properties, required = (
            {required[0]: _TEXT, "said": _TEXT} | properties,
            [*required, "said", "when"],
        )
    must_quote = offer.name == "list_tick" or not is_english
    if must_quote and 2 < len(said := spoken.split()) <= MOST_WORDS:
        stretches = {
            " ".join(said[start : start + length]).strip(".,;:!?¿¡")
            for start in range(len(said))
            for length in range(1, LONGEST_QUOTE + 1)
        }
        quote = _TEXT | {"enum": sorted(stretches - {""})}
        if offer.name == "remind":
            properties["text"] = quote
        if offer.name in ITEMISED:
            properties["items"] = {"type": "array", "items": quote}
    return replace(offer, parameters={"properties": properties, "required": required})


def grounded(call: ToolCall, spoken: str, earlier: str = "") -> ToolCall:
    """Without any time or item that nobody gave, so that the tool asks the owner.

    An item may also come from the `earlier` request, but a time may not.
    """
    args, own = dict(call.args), content_terms(f"{spoken} {earlier}")
    if call.name in TIMED:
        when, copied = str(args.pop("when", "")), str(args.pop("said", ""))
        if _is_borrowed(copied, spoken):
            when = copied = "" if other_than_english(spoken) else _readable_part(spoken)
        later = words(spoken.rpartition(copied)[2]) if copied and copied in spoken else []
        if call.name == "reschedule" and when and any(map(is_readable, later)):
            # It is the old time, since the message goes on to give another.
            new = _readable_part(spoken.rpartition(copied)[2])
            when, copied = new if set(words(when)) <= set(words(copied)) else when, new
        elif call.name == "reschedule" and re.search(r"\d", when) and not re.search(r"\d", copied):
            copied = _readable_part(copied) or copied  # To "monday, same time" it adds an hour.
        if (when or copied) and intent.gives_a_time(spoken):
            args["when"] = corrected(spoken, _better(copied, when, spoken) if copied else when)
            if call.name == "remind" and counts_from_elsewhere(args["when"], spoken):
                del args["when"]
    for name in args.keys() & {"text", "which"}:  # It copies an act's number from the last reply.
        args[name] = re.sub(r" ?\[#\d+\]", "", str(args[name])) or args[name]
    if call.name == "add_order":
        with suppress(InputError):  # It turns the sentence round, which code then cannot read.
            args["text"] = conditionals.parsed(spoken).text
    if call.name == "list_read" and references.names_the_agenda(str(args.get("list", ""))):
        return ToolCall("agenda", {})
    if call.name in ITEMISED and isinstance(items := args.get("items", []), list):
        args["items"] = [
            item
            for item in items
            if any(get_close_matches(term, own, 1, ALIKE) for term in terms(str(item)))
        ]
    return replace(call, args=args)


def with_only_the_new_time(call: ToolCall, message: str, reply: str) -> ToolCall:
    """Told "12 March", it writes that into the last reply's "Sunday 14 March at 09:00"."""
    if call.name != "reschedule" or other_than_english(message):
        return call
    given, own = set(words(str(call.args.get("when", "")))), _readable_part(message)
    is_mixed = own and set(words(own)) < given <= {*words(own), *words(reply)}
    return replace(call, args={**call.args, "when": own}) if is_mixed else call


def on_the_list(call: ToolCall, spoken: str, meant: Callable[[str, str], str]) -> ToolCall:
    """It may start a list under its usual name, or under an item's, though another was named."""
    name = str(call.args.get("list", ""))
    given = set(content_terms(spoken)).difference(content_terms(str(call.args.get("items"))))
    if call.name != "list_add" or given.intersection(content_terms(name)) - {"list"}:
        return call
    return replace(call, args={**call.args, "list": meant(name, spoken)})


def as_exceptions(calls: Sequence[ToolCall]) -> list[ToolCall]:
    """Told "got it all but the eggs", it ticks off the eggs, as those are all that is named."""
    ticks = [c for c in calls if c.name in {"list_tick", "list_remove"} and c.args["items"]]
    if not ticks:
        return list(calls)
    named = [item for call in ticks for item in call.args["items"]]
    return [ToolCall("list_tick", {**ticks[0].args, "items": [], "but": named})]


def without_items(calls: Sequence[ToolCall], gone: Sequence[str]) -> list[ToolCall]:
    """The second half of a swap must not undo the first."""
    kept = []
    for call in calls:
        if "items" not in call.args:
            kept.append(call)
        elif items := [item for item in call.args["items"] if item not in gone]:
            kept.append(replace(call, args={**call.args, "items": items}))
    return kept


def without_padding(calls: Sequence[ToolCall], *, may_ask: bool) -> list[ToolCall]:
    """It may say a call twice, end by undoing its own work, or make a reminder of mere talk.

    Unless it `may_ask`, a call that would only bring a question is taken for no call.
    """
    kept: list[ToolCall] = []
    for call in calls:
        is_afterthought = call.name == "list_clear" and any(e.name in ITEMISED for e in kept)
        is_afterthought = is_afterthought or any(_undoes(call, e) or _echoes(call, e) for e in kept)
        has_no_time = call.name in TIMED and "when" not in call.args
        has_no_item = call.name in ITEMISED and not (call.args.get("items") or "but" in call.args)
        if not (_gist(call) in map(_gist, kept) or is_afterthought) and (
            may_ask or not (has_no_time or has_no_item)
        ):
            kept.append(call)
    return kept


def _undoes(call: ToolCall, earlier: ToolCall) -> bool:
    is_opposite = (earlier.name, call.name) == ("list_add", "list_remove")
    items, added = call.args.get("items") or [None], earlier.args.get("items") or ()
    same_list = call.args.get("list") == earlier.args.get("list")
    return is_opposite and same_list and all(item in added for item in items)


def _echoes(call: ToolCall, earlier: ToolCall) -> bool:
    """Whether it is the same reminder again, with the hour and without the day."""
    own, first = (set(content_terms(str(each.args.get("text")))) for each in (call, earlier))
    whens = str(call.args.get("when", "")), str(earlier.args.get("when", ""))
    return call.name == earlier.name == "remind" and own <= first and is_only_the_hour_of(*whens)


def _is_borrowed(time: str, spoken: str) -> bool:
    """Whether none of it is in the message, as when it is copied from the request before."""
    own = re.findall(_PIECE, spoken.lower())
    pieces = [each for each in re.findall(_PIECE, time.lower()) if each not in STOP_WORDS]
    return bool(pieces) and not any(get_close_matches(each, own, 1, ALIKE) for each in pieces)


def _better(copied: str, reworded: str, spoken: str) -> str:
    """The owner's own words for a time, if code can read them and they are not just a part."""
    extra = set(words(reworded)).intersection(words(spoken)).difference(words(copied))
    is_fuller = any(map(is_readable, extra)) and is_readable(reworded)
    is_english = not (other_than_english(spoken) or re.fullmatch(r"\d+ ?h\d*", copied))
    if is_english and not is_fuller and is_readable(copied):
        return copied
    if intent.happens_once(copied):
        reworded = reworded.removeprefix("every ")
    return _without_an_aside(reworded or copied)


def _readable_part(text: str) -> str:
    """The longest stretch of it that code can read as a time."""
    said = text.split()[:MOST_WORDS]
    ends = ((a, b) for a, b in combinations(range(len(said) + 1), 2) if b - a <= LONGEST_QUOTE)
    stretches = (" ".join(said[a:b]).strip(".,;!?") for a, b in ends)
    return max(filter(is_readable, stretches), key=len, default="")


def _without_an_aside(when: str) -> str:
    """Such as "when I am back at work", provided that no word of it could be part of a time."""
    said = when.split()[:MOST_WORDS]
    for end in range(len(said), 0, -1):
        if is_readable(kept := " ".join(said[:end])):
            return kept if len(said) - end >= ASIDE_WORDS else when
        if is_readable(said[end - 1]) or re.search(r"\d", said[end - 1]):
            break
    return when


def _gist(call: ToolCall) -> object:
    """One list may be called by two names."""
    return call.name, call.args.get("items") or call.args
