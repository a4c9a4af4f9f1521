"""The English names of months and days, which every reader of a time shares."""

MONTHS = (
    *("January", "February", "March", "April", "May", "June", "July"),
    *("August", "September", "October", "November", "December"),
)
WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
"""Monday comes first, as in `date.weekday`."""
SHORT_MONTHS = tuple(name[:3].lower() for name in MONTHS)
ANY_WEEKDAY = "|".join(WEEKDAYS)
ORDINAL = "(?:st|nd|rd|th)"
DAY_NAMES = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
WEEKDAY = rf"({ANY_WEEKDAY})(?:[a-z]{{0,3}}days?|r?s?)\b"
"""Any spelling of a weekday. Its one group is an item of `WEEKDAYS`."""
MONTH = (
    rf"({'|'.join(SHORT_MONTHS)})"
    r"(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\b\.?"
)
"""Any spelling of a month. Its one group is an item of `SHORT_MONTHS`."""


def ordinal(number: int) -> str:
    ending = "th" if number // 10 == 1 else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number}{ending}"
