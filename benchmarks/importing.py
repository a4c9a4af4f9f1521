"""The time and memory of importing a large mailbox and a large folder of notes.

    python benchmarks/importing.py mail|notes [COUNT]

The text is drawn at random from 5,000 made-up words. A mail has about 150 words and quotes the one
before, and one in four also comes as HTML. A note has front matter and four paragraphs. Embedding
is left out. Only the public API is used, so `notes` also runs on an earlier release.
"""

import random
import resource
import sys
import tempfile
import time
from pathlib import Path

from sagekin import Agent

chance = random.Random(0)
WORDS = ["".join(chance.choices("abcdefghilmnoprstu", k=chance.randint(2, 9))) for _ in range(5000)]


def prose(paragraphs):
    return "\n\n".join(
        " ".join(chance.choices(WORDS, k=chance.randint(25, 50))) + "." for _ in range(paragraphs)
    )


def mailbox(folder, count):
    with (folder / "all.mbox").open("w") as file:
        for n in range(count):
            day, text = f"{n % 28 + 1} Mar {2000 + n % 25} 10:00:00", prose(4)
            file.write(f"From a@example.org Thu Mar 14 10:00:00 2024\nDate: {day} +0100\n")
            file.write(f"From: {WORDS[n % 300]} <{n % 300}@example.org>\nTo: me@example.org\n")
            file.write(f"Subject: Re: {WORDS[n // 3 % 5000]}\nMessage-ID: <{n}@example.org>\n")
            file.write(f"References: <{n - n % 3}@example.org>\n")
            body = f"{text}\n\nOn {day}, a friend wrote:\n> {prose(1)}\n"
            if n % 4 == 0:
                file.write("Content-Type: multipart/alternative; boundary=b\n")
                body = f"--b\n\n{body}\n--b\nContent-Type: text/html\n\n<p>{text}\n--b--\n"
            file.write(f"\n{body}\n")


def notes(folder, count):
    for n in range(count):
        (folder / f"part {n // 200}").mkdir(exist_ok=True)
        text = f"---\ntags: {WORDS[n % 40]}\n---\n# {WORDS[n % 5000]}\n\n{prose(4)}\n"
        (folder / f"part {n // 200}" / f"note {n}.md").write_text(text)


def main(kind, count=None):
    make, usual = {"mail": (mailbox, 50_000), "notes": (notes, 20_000)}[kind]
    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(scratch, "files")).mkdir()
        make(folder, int(count or usual))
        with Agent.open(Path(scratch, "home")) as agent:
            for what in ("importing", "checking again"):
                wall, cpu = time.perf_counter(), time.process_time()
                report = agent.import_paths(folder)
                wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
                peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
                print(f"{what} {report.imported:,}: {wall:.1f} s, {cpu:.1f} CPU s, {peak:.0f} MB")


if __name__ == "__main__":
    main(*sys.argv[1:])
