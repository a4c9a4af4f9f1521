"""Prints three years of made-up team chat as JSON Lines, all of it beside the point."""

import json
import os
import random
from datetime import UTC, datetime, timedelta

MESSAGES = int(os.environ.get("MESSAGES", 2000))
PARTS = ["Postgres", "The importer", "The dashboard", "The gauge API", "The nightly backup", "CI"]
NEWS = ["is slow today", "was upgraded", "is back up", "needs more disk", "failed twice overnight"]
NEXT = ["I will look after lunch.", "Ticket filed.", "No action needed.", "Can someone check?"]

chance, start = random.Random(0), datetime(2022, 1, 3, 9, tzinfo=UTC)
for number in range(MESSAGES):
    text = f"{chance.choice(PARTS)} {chance.choice(NEWS)}. {chance.choice(NEXT)}"
    time = start + timedelta(days=2 * (number // 4), minutes=number % 4)
    row = {"speaker": chance.choice(["ops", "dev", "support"]), "thread": number // 4}
    print(json.dumps({"text": text, "time": time.isoformat(), **row}))
