"""A phrase about a time, in one spelling, from which each reader takes the words that it knows."""

import re

from sagekin.errors import InputError
from sagekin.language.times.names import MONTH, WEEKDAY, ordinal

MAX_WHEN = 200
EXAMPLES = 'such as "every weekday at 8:30", "every 2 hours", "tomorrow 9am" or "0 9 * * 1"'
_COUNTS = (
    *("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven"),
    *("twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen"),
)
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_RANKS = (
    *("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth"),
    *("tenth", "eleventh", "twelfth", *(f"{count}th" for count in _COUNTS[12:]), "twentieth"),
)
_VALUES = {word: n for words in (_COUNTS, _RANKS) for n, word in enumerate(words, 1)}
_VALUES |= {word: 10 * n for n, word in enumerate(_TENS, 2)} | {"thirtieth": 30}
_NUMBER = (
    rf"\b(?:({'|'.join(_TENS)})[ -](?=(?:{'|'.join(_COUNTS[:9] + _RANKS[:9])})\b))?"
    rf"({'|'.join(_VALUES)})\b"
)
_UNIT = r"(?:sec(?:ond)?|min(?:ute)?|h(?:ou)?r|day|week|month|year|decade)s?\b"
# Each of these runs in turn, after numbers have become digits.
_RESPELLINGS = {
    r"\b(?:tmrw?|tomm?orr?ow|tomoz?)\b": "tomorrow",
    r"\btonite\b": "tonight",
    r"\b(?:christ|x)mas eve\b": "24 december",
    r"\b(?:christ|x)mas(?: day)?\b": "25 december",
    r"\bboxing day\b": "26 december",
    r"\bnew year'?s eve\b|\bnye\b": "31 december",
    r"\bnew year'?s(?: day)?\b": "1 january",
    r"\b(?:about|around|approximately|exactly|sharp)\b ?|(?<=\d)-?ish\b": "",
    r"(?<=.)@ ?|\bby (?=\d\d?(?::\d\d)?(?: |$))": " at ",
    r"(?<=\d) ?([ap])\.?m\b\.?": r"\1m",
    r"\b(?:a )?couple(?: of)?\b": "2",
    r"\bfortnightly\b": "every 2 weeks",
    r"\b(?:a |1 )?fortnight\b": "2 weeks",
    r"\bquarterly\b": "every 3 months",
    r"\bannually\b": "yearly",
    r"^(?:once|1 time) (?:an?|per|every)\b": "every",
    r"\b(?:every|each) other\b": "every 2",
    r"\b3 quarters of an hour\b": "45 minutes",
    r"\b(?:a )?quarter(?: of an)? hour\b": "15 minutes",
    r"\b(?:a )?half(?: an|-| a)? ?hour\b": "30 minutes",
    rf"\bhalf an? (?={_UNIT})": "0.5 ",
    rf"\ban? (?={_UNIT})": "1 ",
    rf"\b(?:every|each) (?={_UNIT} and a half)": "every 1 ",
    r"(?:(?<=day )|(?<=tomorrow ))(?=\d\d?h$)(?<!\d day )": "at ",
    rf"\b(\d+) ({_UNIT}) and a half\b": r"\1.5 \2",
    r"\b(\d+) and a half\b": r"\1.5",
    r"\b(\d+),(\d) ?(?=h)": r"\1.\2 ",
    r"^(in \d+ ?h(?:ours?)? ?\d\d)$": r"\1 minutes",
    r"\b(?:a )?quarter (?=past|after|to|till?|before)": "15 minutes ",
    r"\bhalf (?:past )?(?=\d|noon|mid)": "30 minutes past ",
    r"\b(5|10|20|25) (?=(?:past|after|to|till?) (?:\d|noon|mid))": r"\1 minutes ",
    rf"\b(at \d\d?) ([0-5]\d)(?=[ap]m|$| (?!{MONTH}))": r"\1:\2",
    r"^(\d\d?) ([0-5]\d)(?=[ap]m|$)": r"\1:\2",
}
_FILLER = r"\b(?:at|on|in|by|the|of|this|coming)\b|[,.!]"


class Phrase:
    """What is left of `words` at the end was not understood, and is grounds for refusal."""

    def __init__(self, written: str) -> None:
        self.written = written
        words = " ".join(written.lower().replace("’", "'").split())
        words = re.sub(_NUMBER, _in_digits, words)
        for spelling, plain in _RESPELLINGS.items():
            words = re.sub(spelling, plain, words)
        self.words = " ".join(words.split())

    def has(self, pattern: str) -> bool:
        return bool(re.search(pattern, self.words))

    def take(self, pattern: str) -> re.Match[str] | None:
        if found := re.search(pattern, self.words):
            self.words = f"{self.words[: found.start()]} {self.words[found.end() :]}"
        return found

    def take_all(self, pattern: str) -> list[re.Match[str]]:
        found, self.words = list(re.finditer(pattern, self.words)), re.sub(pattern, " ", self.words)
        return found

    def finish(self) -> None:
        if re.sub(_FILLER, "", self.words).strip():
            raise UnreadableTimeError(self.written)


class UnreadableTimeError(InputError):
    def __init__(self, words: str) -> None:
        self.words = words[:MAX_WHEN]
        super().__init__(f"{self.words!r} is not a time {EXAMPLES}.")


def _in_digits(found: re.Match[str]) -> str:
    tens, word = found.groups()
    number = _VALUES.get(tens, 0) + _VALUES[word]
    if found[0] == "second" and not (
        re.match(rf" (?:of|day|week|month|{WEEKDAY}|{MONTH})", found.string[found.end() :])
        or re.search(rf"\b(?:the|{MONTH}) $", found.string[: found.start()])
    ):
        return "second"  # The unit of time.
    return str(number) if word in _COUNTS + _TENS else ordinal(number)
