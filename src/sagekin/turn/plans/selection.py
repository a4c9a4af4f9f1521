"""A list, a count or a comparison. The model chooses what is meant, and code works it out."""

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import date

import msgspec

from sagekin.memory.tables.grounding import grounded
from sagekin.memory.tables.options import LIST, UNKNOWN, Options, options_for
from sagekin.memory.tables.results import Result, worked_out
from sagekin.memory.tables.table import Table
from sagekin.models import prompt
from sagekin.models.carriers.protocol import Carrier, Message, Request
from sagekin.turn.context import Context
from sagekin.turn.gathering import Selection
from sagekin.turn.plans.protocol import Choice, Plan, Script, Trace
from sagekin.turn.reading import Reading
from sagekin.turn.steps import Step

CHOICE_TOKENS, MOST_CONDITIONS, MOST_CITED, QUESTION_CHARACTERS = 96, 3, 3, 400

_KILNS = (
    "Table: notes in firings\nkiln: Arlen, Brack\ncone: 6, 10, …\n"
    "state: fired, planned, firing, cracked"
)
_GLAZES = "Table: notes in glazes\ncolour: blue, rust\nmixed: 2019-03-02, …\nprice: 12, 0, …"
QUERYING = prompt.stock(
    "Turn the question into a query on the table. `where` holds only the conditions that the "
    "question asks for, and is often empty. `give` is list (which also counts), or highest, "
    f"lowest, total, average, earliest, latest or count by a column. Give '{UNKNOWN}' if no "
    "column holds what is asked.",
    [
        (
            f"{table}\nQuestion: {question}",
            msgspec.json.encode({"where": where, "give": give}).decode(),
        )
        for table, question, where, give in [
            (_KILNS, "how many firings went wrong", ["state = cracked"], LIST),
            (_GLAZES, "what glazes have I got?", [], LIST),
            (_GLAZES, "Welche Glasur war am teuersten?", [], "highest price"),
            (_KILNS, "which ones at Brack were above cone 8", ["kiln = Brack", "cone > 8"], LIST),
            (_KILNS, "how many mugs did I sell", [], UNKNOWN),
            (_GLAZES, "what did the blue ones cost me", ["colour = blue"], "total price"),
            (_KILNS, "which kiln do I use most?", [], "count by kiln"),
            ("Table: notes in pupils\nborn: 2001-04-07, …", "who's oldest", [], "earliest born"),
            (_KILNS, "what have I got on the go at the moment", ["state = firing"], LIST),
            (
                "Table: notes with bowls\nbowls: 3, 0, …",
                "how many bowls did I throw",
                [],
                "total bowls",
            ),
            (
                "Table: notes with swept\nswept: yes, no",
                "how often did I sweep",
                ["swept = yes"],
                LIST,
            ),
        ]
    ],
)


class _Query(msgspec.Struct):
    where: list[str]
    give: str


class SelectionPlan(Plan):
    def __init__(
        self,
        reading: Reading,
        context: Context,
        selection: Selection,
        carrier: Carrier,
        today: date,
        earlier: Trace,
    ) -> None:
        self._trace = replace(earlier, plan="selection")
        self._reading = reading
        self._context = context
        self._selection = selection
        self._carrier = carrier
        self._today = today
        self._result = Result("", ())

    @property
    def trace(self) -> Trace:
        return self._trace

    def next_call(self, steps: Sequence[Step]) -> Choice | None:
        """It calls no tool. It chooses here so that, if the table will not do, it can give way."""
        table, period = self._selection.table()
        options = options_for(table, self._selection.question, period, self._today)
        query = _chosen(self._asked(self._request(table, options), options.seqs), options)
        if query and self._fits(
            query := _Query(
                grounded(query.where, query.give, self._selection.question, options), query.give
            ),
            table,
            options,
        ):
            results = [worked_out(table, options, query.where, query.give)]
            results += [
                worked_out(t, options, query.where, query.give) for t in self._selection.rivals()
            ]
            text, seqs = "\n".join(e.text for e in results), (s for e in results for s in e.seqs)
            self._result = Result(text, tuple(seqs))
        else:
            self._trace = replace(self._trace, gave_way=f"the notes {table.name} do not hold it")
        return None

    def reply(self, steps: Sequence[Step]) -> Script:
        return stating(self._result, self._trace, self._context)

    def _fits(self, query: _Query, table: Table, options: Options) -> bool:
        """A small model makes some query of any table, however little it has to do with it."""
        if query.give == LIST and len(table.rows) == 1:
            return False
        used = {options.conditions[phrase].column for phrase in query.where}
        used |= {options.results[query.give][1]} if query.give != LIST else set()
        return self._selection.is_a_group or bool(used - options.unrelated)

    def _asked(self, request: Request, seqs: Collection[int]) -> str:
        """`seqs` are the passages that lent the request a word."""
        trace, started = self._trace, time.perf_counter()
        about = [self._reading.about.seq] if self._reading.about else []
        quoted = tuple(sorted({*trace.quoted, *seqs, *about}))
        self._trace = trace = replace(trace, request=request, quoted=quoted)
        reply, ending = prompt.deliver(self._carrier, request)
        self._trace = replace(trace, choices=(*trace.choices, ending)).timed(started)
        return reply

    def _question(self) -> str:
        asked = self._reading.text[:QUESTION_CHARACTERS]
        if about := self._reading.about:
            said = (
                f"{about.asked[:QUESTION_CHARACTERS]} {about.answered[: QUESTION_CHARACTERS // 2]}"
            )
            asked = f"(Just before: {' '.join(said.split())}) {asked}"
        return f"Question: {asked}"

    def _request(self, table: Table, options: Options) -> Request:
        lines = [f"Table: {table.unit}s {table.name}", *options.described, self._question()]
        conditions = (
            {"enum": list(options.conditions)} if options.conditions else {"type": "string"}
        )
        most = MOST_CONDITIONS if options.conditions else 0
        schema = {
            "type": "object",
            "properties": {
                "where": {"type": "array", "items": conditions, "maxItems": most},
                "give": {"enum": [*options.results, UNKNOWN]},
            },
            "required": ["where", "give"],
            "additionalProperties": False,
        }
        message = Message("user", prompt.plain("\n".join(lines)))
        return Request(QUERYING, (message,), CHOICE_TOKENS, schema)


def _chosen(reply: str, options: Options) -> _Query | None:
    """A server may ignore the grammar, so what it says is checked."""
    try:
        query = msgspec.json.decode(reply, type=_Query)
    except (msgspec.DecodeError, RecursionError):
        return None
    is_offered = query.give in options.results and options.conditions.keys() >= set(query.where)
    return _Query(list(dict.fromkeys(query.where)), query.give) if is_offered else None


def stating(result: Result, trace: Trace, context: Context) -> Script:
    """Code words it too: a small model drops and invents items when it copies a list."""
    trace = replace(trace, quoted=(*trace.quoted, *result.seqs))
    cites = result.seqs[:MOST_CITED]
    return Script(trace, statement=result.text, cites=cites, findings=context.findings())


@dataclass(frozen=True)
class ResultPlan(Plan):
    """One that needed no choice, such as the open tasks."""

    result: Result
    reading: Reading
    context: Context
    earlier: Trace

    @property
    def trace(self) -> Trace:
        return replace(self.earlier, plan="selection", needs_model=bool(self.reading.language))

    def reply(self, steps: Sequence[Step]) -> Script:
        return stating(self.result, self.trace, self.context)
