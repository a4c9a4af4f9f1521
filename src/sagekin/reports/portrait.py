"""What the agent knows of its owner, quoted from the record."""

from collections.abc import Sequence

from sagekin.language.excerpts import excerpt
from sagekin.language.intent import SURE
from sagekin.memory import instructions
from sagekin.memory.facts import OWNER, Fact, retracted_quotes
from sagekin.record import Record
from sagekin.reports import learned
from sagekin.turn.messages import said_in
from sagekin.turn.plans.statement import Statement
from sagekin.turn.replies import Reply

MOST_LINES, LINE_CHARACTERS, REPLIES_READ = 8, 200, 200
NO_FACTS = "I have drawn no facts about you yet. `sagekin serve` does so while you are away."
OPENING = "Ask me about anything that you have told me or imported."


def worded(record: Record, facts: Sequence[Fact]) -> Statement:
    """`facts` are those that hold today."""
    own = {fact.seq: f"{fact.relation}: {fact.value}" for fact in facts if fact.subject == OWNER}
    lessons = learned.since(record, learned.MOST_DAYS)
    sections = {
        "Facts (`sagekin facts`)": own,
        "You told me lately": _remarks(record),
        "Your standing instructions": instructions.in_force(record),
        "Lessons (`sagekin learned list`)": {each.seq: each.text for each in lessons},
    }
    lines, seqs = [OPENING], list[int]()
    for name, held in sections.items():
        if newest := sorted(held)[-MOST_LINES:]:
            seqs += newest
            lines.append(f"{name}:")
            lines += [f"- {excerpt(held[seq], (), LINE_CHARACTERS)} [#{seq}]" for seq in newest]
        if len(held) > MOST_LINES:
            lines.append(f"And {len(held) - MOST_LINES:,} more.")
    if not own:
        lines.append(NO_FACTS)
    return Statement("\n".join(lines), tuple(seqs))


def _remarks(record: Record) -> dict[int, str]:
    """Facts are drawn only later, so these are all that a new agent has."""
    replies = (event for event in record.last(REPLIES_READ, Reply.KIND) if event.body)
    seqs = {
        event.parents[0]
        for event in replies
        if (meaning := event.read(Reply).meaning) and meaning.chance("remark") >= SURE
    }
    with record.reading() as db:
        seqs -= {seq for seq, _ in retracted_quotes(db, seqs)}
    return {e.seq: said_in(e).text for e in record.get(seqs) if e.body and e.origin == "owner"}
