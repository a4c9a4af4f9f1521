"""Two ways of telling the time that a small model seldom puts into English rightly."""

import re

_HOURS_AFTER = {
    "halb": "eins zwei drei vier fünf sechs sieben acht neun zehn elf zwölf",
    "half": "een twee drie vier vijf zes zeven acht negen tien elf twaalf",
}
_IN_TWO_DAYS = r"(?:ü|ue|o)[bv]ermorgen|apr[eè]s.demain|pasado mañana|dopodomani|depois de amanh"


def corrected(said: str, english: str) -> str:
    """`english` is a model's wording of the time in the message `said`."""
    if re.search(_IN_TWO_DAYS, said, re.I):
        english = re.sub(r"(?<!after )tomorrow", "day after tomorrow", english, count=1)
    return _half_before(said, english)


def _half_before(said: str, copied: str) -> str:
    """German and Dutch "half nine" is 8:30."""
    spoken = re.search(r"\b(halb|half) (\w+)", said.lower())
    given = re.search(
        r"(?:(\d\d?)(?:[:.]\d\d|(?= ?[ap]m))|half (?:past )?\w+)(?: ?([ap]m)\b)?", copied, re.I
    )
    if not (spoken and given):
        return copied
    hours = {name: at for at, name in enumerate(_HOURS_AFTER[spoken[1]].split())}
    hours |= {str(at + 1): at for at in range(12) if spoken[1] == "halb"}
    if (hour := hours.get(spoken[2])) is None:
        return copied
    is_late = int(given[1] or 0) >= 12 or given[2] == "pm"
    meant = f"{hour + 12 * (is_late or not hour)}:30{'am' if given[2] == 'am' and hour else ''}"
    return copied.replace(given[0], meant)
