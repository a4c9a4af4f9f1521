"""Asking the model for the cause of a failure, and for a command that would mend it."""

from collections.abc import Mapping, Sequence

import msgspec

from sagekin.language.excerpts import excerpt
from sagekin.language.words import content_terms
from sagekin.models import prompt
from sagekin.models.carriers.protocol import Carrier, Ending
from sagekin.turn.plans.inquiry.suspects import Suspect

PROPOSED = "proposed"
TOKENS, OUTPUT_CHARACTERS, FILE_CHARACTERS = 140, 400, 600


def asking(command: str, output: str, read: Mapping[str, str], notes: Sequence[str]) -> str:
    wanted = content_terms(output[-OUTPUT_CHARACTERS:])
    files = (
        f"{name}:\n{excerpt(text.rstrip(), wanted, FILE_CHARACTERS)}" for name, text in read.items()
    )
    ending = output[-OUTPUT_CHARACTERS:]
    return "\n\n".join([*files, "\n".join([f"Command: {command}", f"Output: {ending}", *notes])])


PROPOSING = prompt.stock(
    "A shell command failed. Find the root cause in its files, and say in one sentence what is "
    "wrong, and in which file. Then give one shell command that repairs that fault.",
    [
        (
            asking(command, output, read, notes),
            msgspec.json.encode({"cause": cause, "repair": repair}).decode(),
        )
        for command, output, read, notes, cause, repair in [
            (
                "sh fire.sh",
                "too cold",
                {"fire.sh": '. ./kiln.cfg\n[ "$heat" -gt 900 ] || fail', "kiln.cfg": "haet=1200"},
                [],
                "kiln.cfg has the misspelt key haet, but fire.sh reads heat",
                "sed -i 's/haet/heat/' kiln.cfg",
            ),
            (
                "python3 mix.py",
                "ValueError: could not convert string to float: '2kg'",
                {"mix.py": "sum(map(float, open('clay.txt')))", "clay.txt": "1.5\n2kg"},
                ["This did not help: chmod +x mix.py"],
                "clay.txt has the value 2kg, where mix.py expects a plain number",
                "sed -i 's/2kg/2/' clay.txt",
            ),
        ]
    ],
)


def proposed(carrier: Carrier, asked: str) -> tuple[Suspect | None, Ending]:
    fields = {"cause": prompt.STRING, "repair": prompt.STRING}
    found, ending = prompt.filled_in(carrier, PROPOSING, asked, fields, TOKENS)
    cause = found["cause"].strip(" .")
    return (Suspect(PROPOSED, cause, found["repair"].strip()) if cause else None), ending
