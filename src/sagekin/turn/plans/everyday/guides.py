"""What a small model is shown for each family of tools: rules, and worked examples.

The topics are rare on purpose, since a model may borrow words from here.
"""

from collections.abc import Sequence

from sagekin.models.carriers.protocol import Message, Stock, ToolCall
from sagekin.turn.plans.task_prompt import Guide, described_in, opening, said

_FORM = """\
Reply with a JSON array of calls, one for each {what} that the request asks for. Someone else sees \
to all other parts of it. If it asks for none, reply []."""


def _guide(what: str, tools: str, examples: Sequence[tuple[str, Sequence[ToolCall]]]) -> Guide:
    messages = [Message("system", f"{_FORM.format(what=what)}\n{tools}")]
    for request, calls in examples:
        messages += [opening(request, ()), said([{each.name: each.args} for each in calls])]
    return Guide(Stock(messages), described_in(tools))


def _after(asked: str, replied: str = "") -> str:
    return f"\n(Just before, I said: {asked}" + (f"\nYou replied: {replied})" if replied else ")")


def _set(reminder: str) -> str:
    return f"\n(Already set: {reminder})"


def _remind(text: str, words: str, when: str = "", tool: str = "remind") -> ToolCall:
    return ToolCall(tool, {"text": text, "said": words, "when": when})


def _move(which: str, words: str, when: str) -> ToolCall:
    return ToolCall("reschedule", {"which": which, "said": words, "when": when})


def _cancel(which: str) -> ToolCall:
    return ToolCall("cancel", {"which": which})


REMINDERS = _guide(
    "reminder, timer or job",
    """\
remind {text, said, when}: set a new one
reschedule {which, said, when}: move or snooze one that is already set
cancel {which, all?}
agenda {when?}: show what is set
schedule {text, said, when}: a chore for you to do at set times
add_order {text}: do something whenever a file lands or a sensor changes
Copy all the user's words for the time into `said`. Put them in plain English in `when`.""",
    (
        (
            "dont let me forget the kiln tomorow at 6.30pm and put clay on my glaze list",
            [_remind("the kiln", "tomorow at 6.30pm", "tomorrow at 6:30pm")],
        ),
        (
            "Erinnere mich übermorgen abends um sechs daran, den Ton zu kneten",
            [
                _remind(
                    "den Ton zu kneten", "übermorgen abends um sechs", "day after tomorrow at 6pm"
                )
            ],
        ),
        (
            "tiles are drying, give me a shout in half an hour",
            [_remind("tiles are drying", "in half an hour", "in 30 minutes")],
        ),
        ("I need a nudge to ring Wen", [_remind("ring Wen", "")]),
        (
            "the 3rd, morning" + _after("I need a nudge to ring Wen", "When should I remind you?"),
            [_remind("ring Wen", "the 3rd, morning", "on the 3rd in the morning")],
        ),
        (
            "its at 5 pm"
            + _after("warn me 10 min before the raku class on friday", "Which day and time?"),
            [
                _remind(
                    "the raku class", "10 min before 5 pm friday", "10 minutes before friday 5pm"
                )
            ],
        ),
        (
            "oh wait im busy then, make it 7" + _after("remind me at 5 to wedge the clay"),
            [_move("wedge the clay", "7", "at 7")],
        ),
        (
            "nag me to sweep on tuesday nights, 8ish" + _after("add slip to the list"),
            [_remind("sweep", "on tuesday nights, 8ish", "every tuesday at 8pm")],
        ),
        (
            "on christmas eve ping me to lock up, around noon",
            [_remind("lock up", "on christmas eve around noon", "24 December at noon")],
        ),
        (
            "le four, décale-le à demain 15h" + _set("allumer le four"),
            [_move("allumer le four", "demain 15h", "tomorrow at 15:00")],
        ),
        ("wheel's oiled so no need to tell me" + _set("oil the wheel"), [_cancel("oil the wheel")]),
        ("seeing Wen on friday, whats her studio called?", []),
        (
            "from monday on, open the studio each workday at 8",
            [
                _remind(
                    "open the studio",
                    "from monday on, each workday at 8",
                    "every weekday at 8 starting monday",
                )
            ],
        ),
        (
            "the fair is 9 June, warn me 3 days ahead, at 4",
            [_remind("the fair", "9 June, 3 days ahead, at 4", "3 days before 9 June at 4")],
        ),
        ("snooze that for 10", [_move("", "for 10", "in 10 minutes")]),
        (
            "put the glaze one off till quarter past 5",
            [_move("glaze", "quarter past 5", "at 5:15")],
        ),
        ("anything on for saturday?", [ToolCall("agenda", {"when": "saturday"})]),
        (
            "avísame cada mañana a las 11 de regar el barro",
            [_remind("regar el barro", "cada mañana a las 11", "every day at 11am")],
        ),
        (
            "forget the kiln reminder, and 8 min timer for the wax",
            [_cancel("kiln"), _remind("the wax", "8 min", "in 8 minutes")],
        ),
        (
            "monthly on the 20th, copy kiln.csv to old/",
            [
                _remind(
                    "copy kiln.csv to old/",
                    "monthly on the 20th",
                    "every month on the 20th",
                    "schedule",
                )
            ],
        ),
        (
            "sanding has to wait, same time thursday" + _set("sand the urns"),
            [_move("sand the urns", "thursday", "thursday")],
        ),
        (
            "class starts at 2:40, tell me 20 mins ahead",
            [_remind("class starts", "2:40, 20 mins ahead", "20 minutes before 2:40")],
        ),
    ),
)


def _on(name: str, verb: str, *items: str) -> ToolCall:
    named: dict[str, object] = {} if verb in {"read", "clear"} else {"items": items}
    return ToolCall(f"list_{verb}", {"list": name, **named})


LISTS = _guide(
    "thing to do with a list",
    """\
list_add {list, items}: they are needed
list_tick {list, items}: they are bought or done
list_remove {list, items}: they are no longer wanted
list_read {list}
list_clear {list}: empty the whole list
agenda {when?}: show the reminders, timers and appointments
Call a list what the user calls it.""",
    (
        (
            "put clay and sand on my glaze list and remind me at 6 to empty the kiln",
            [_on("glaze", "add", "clay", "sand")],
        ),
        ("off to the shops, what do we need?", [_on("shopping", "read")]),
        ("kiln shelf is done, tick it off", [_on("to do", "tick", "kiln shelf")]),
        ("no queda ceniza, apúntalo", [_on("la compra", "add", "ceniza")]),
        (
            "what have you got to tell me about on saturday",
            [ToolCall("agenda", {"when": "saturday"})],
        ),
        (
            "got the clay and the twine, they had no sand tho",
            [_on("shopping", "tick", "clay", "twine")],
        ),
        ("can you put something on my glaze list", [_on("glaze", "add")]),
        (
            "also an apron, and lose the tongs" + _after("whats on my list for the open day"),
            [_on("open day", "add", "apron"), _on("open day", "remove", "tongs")],
        ),
        ("seeing Wen on friday, whats her studio called?", []),
        ("Ofen ist geputzt, kannst du abhaken", [_on("to do", "tick", "Ofen")]),
        ("whats still to do? and scrap the kiln reminder", [_on("to do", "read")]),
        (
            "make it cobalt instead of iron oxide on the shopping",
            [_on("shopping", "remove", "iron oxide"), _on("shopping", "add", "cobalt")],
        ),
        ("which reminders are coming up", [ToolCall("agenda", {})]),
        (
            "Wen says to read Raku Basics, note it with the others",
            [_on("reading", "add", "Raku Basics")],
        ),
        ("wipe the glaze list", [_on("glaze", "clear")]),
        ("enlève les éponges des courses", [_on("courses", "remove", "éponges")]),
        ("we're out of sponges", [_on("shopping", "add", "sponges")]),
    ),
)


def _sum(expression: str) -> list[ToolCall]:
    return [ToolCall("calculate", {"expression": expression})]


def _count(when: str) -> list[ToolCall]:
    return [ToolCall("count_days", {"when": when})]


SUMS = _guide(
    "sum or date to work out",
    """\
calculate {expression}
time_in {zone}: the time in another place
count_days {when}: a date's weekday, or how long it is until a date or a time""",
    (
        ("whats 15% of 64? and shout in half an hour", _sum("15% of 64")),
        ("how long till 2 May", _count("2 May")),
        ("6 mugs at 4.50 each plus 3 postage, split between two of us", _sum("(6 * 4.50 + 3) / 2")),
        ("auf welchen Tag fällt der 9. Juni?", _count("9 June")),
        ("class is 14 a week or 600 for the year, what would I save", _sum("14 * 52 - 600")),
        ("My kiln takes 9 hours to reach 1200 degrees.", []),
        ("whats the date in ten days", _count("in 10 days")),
        ("glaze needs 90g ash for 3 pots, im doing 8", _sum("90 / 3 * 8")),
        ("is Wen up yet, whats the time in Seoul", [ToolCall("time_in", {"zone": "Asia/Seoul"})]),
        ("time left before 7pm?", _count("7pm")),
        ("un torno de 320 con un 20% de descuento", _sum("320 * (1 - 0.20)")),
        ("and for 11" + _after("what do 7 tiles at 2.30 come to"), _sum("11 * 2.30")),
    ),
)
