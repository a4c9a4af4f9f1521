"""Putting what code has written into the owner's language, without letting a model change it."""

import re
from collections.abc import Sequence

from sagekin.language import intent
from sagekin.language.languages import with_local_names
from sagekin.models import prompt
from sagekin.models.carriers.protocol import Carrier, Ending, Message, Request
from sagekin.turn.claims import RETOLD_CLAIM

MOST_LINES, LINE_CHARACTERS = 5, 300
LINE_TOKENS = 160
_PREFIX = prompt.stock(
    "Translate the assistant's report into the language named. Keep numbers, times, file names and "
    "`commands` exactly. Give only the translation.",
    [
        (
            "German: Set a reminder for Montag 4 Mai 2020 at 07:15",
            "Ich habe eine Erinnerung für Montag, den 4. Mai 2020 um 07:15 gestellt",
        ),
        (
            "French: Set a reminder for every day at 06:00, next on jeudi 7 mai 2020",
            "J'ai programmé un rappel chaque jour à 06:00, le prochain jeudi 7 mai 2020",
        ),
        (
            "Spanish: Set a reminder for today at 16:10 (in 25 minutes)",
            "He puesto un recordatorio para hoy a las 16:10 (en 25 minutos)",
        ),
        (
            "Italian: Cancelled the reminder for today at 11:00",
            "Ho annullato il promemoria di oggi alle 11:00",
        ),
        (
            "Spanish: Moved the reminder to tomorrow, viernes 8 mayo 2020, at 09:00",
            "He movido el recordatorio a mañana, viernes 8 de mayo de 2020, a las 09:00",
        ),
        ("German: Added Ton to kiln.md.", "Ich habe Ton zu kiln.md hinzugefügt."),
        ("Portuguese: Ticked off argila in kiln.md.", "Marquei argila como feito em kiln.md."),
        ("Dutch: Nothing was written or changed.", "Er is niets geschreven of gewijzigd."),
        ("French: When should I do it?", "Quand dois-je le faire ?"),
    ],
)
_FIXED = re.compile(r"`[^`]+`|[\w-]+\.[a-z]\w+|\d+(?::\d+)?")
_KEPT = re.compile(r"(?:(?<=[\d)]): .*| \[#\d+\])$")
"""A reminder's own text, after its time, and the number of an act."""


def translated(carrier: Carrier, text: str, language: str) -> tuple[str, list[Ending]]:
    """A line stays in English if its translation changes a number, a date, a name or a command.

    The items of a list are the owner's own words, and are left alone.
    """
    lines, endings = text.split("\n"), list[Ending]()
    for at, line in enumerate(lines):
        bare = _KEPT.sub("", line)
        has_words = len(re.findall(r"\b[a-z]{2,} ", bare, re.I)) > 1 and not bare.startswith("- ")
        if has_words and len(bare) <= LINE_CHARACTERS and len(endings) < MOST_LINES:
            dated, names = with_local_names(bare, language)
            asked = Message("user", prompt.plain(f"{language}: {dated}"))
            said, ending = prompt.deliver(carrier, Request(_PREFIX, (asked,), LINE_TOKENS))
            endings.append(ending)
            is_faithful = ending.finish == "stop" and _is_faithful(
                said := said.strip(), dated, names
            )
            if is_faithful and (line.endswith("]") or not _adds_a_claim(said, bare)):
                kept = line[len(bare) :]
                lines[at] = (said.rstrip(".") if kept.startswith(":") else said) + kept
    return "\n".join(lines), endings


def _is_faithful(said: str, line: str, names: Sequence[str]) -> bool:
    """A name's ending may change with its case."""
    same_facts = sorted(_FIXED.findall(said)) == sorted(_FIXED.findall(line))
    same_days = all(name[:4].lower() in said.lower() for name in names)
    is_whole = "\n" not in said and 2 * len(said) > len(line)
    return same_facts and same_days and is_whole


def _adds_a_claim(said: str, line: str) -> bool:
    """A line that reports no act, such as a refusal, must not come to report one."""
    was, now = (intent.claims_an_act(each) or 0 for each in (line, said))
    return was < RETOLD_CLAIM <= now
