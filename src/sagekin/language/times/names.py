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
