"""LoCoMo (Maharana et al., 2024; CC BY-NC 4.0) as import files, with its authors' evidence labels.

The data is not shipped. Scripts take the path of `locomo10.json` from snap-research/locomo.
"""

import json
import re
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from sagekin import Agent


@dataclass(frozen=True)
class Question:
    text: str
    answer: str
    evidence: frozenset[str]
    category: int


@dataclass(frozen=True)
class Conversation:
    turns: list[dict]
    questions: list[Question]

    def agent(self, home: Path) -> Agent:
        """An agent that has imported and embedded it. A home that exists is reused."""
        file = home.with_suffix(".jsonl")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("".join(json.dumps(turn) + "\n" for turn in self.turns))
        agent = Agent.open(home)
        agent.import_paths(file, wait=True)
        return agent


def load(path: Path) -> list[Conversation]:
    """Categories 1 to 4, with photo captions appended to the text."""
    return [_conversation(sample) for sample in json.loads(path.read_bytes())]


def _conversation(sample: dict) -> Conversation:
    talk, turns = sample["conversation"], []
    for part in (key for key in talk if re.fullmatch(r"session_\d+", key)):
        time = datetime.strptime(talk[f"{part}_date_time"] + " Z", "%I:%M %p on %d %B, %Y %z")
        for turn in talk[part]:
            caption = f" [photo: {turn['blip_caption']}]" if turn.get("blip_caption") else ""
            row = {"text": turn["text"] + caption, "speaker": turn["speaker"], "id": turn["dia_id"]}
            turns.append(row | {"time": time.isoformat(), "thread": part})
    questions = [
        Question(item["question"], str(item["answer"]), frozenset(found), item["category"])
        for item in sample["qa"]
        if item["category"] < 5 and (found := re.findall(r"D\d+:\d+", " ".join(item["evidence"])))
    ]
    return Conversation(turns, questions)
