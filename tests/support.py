"""Small things that several test files need."""

import io
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
import zipfile
from contextlib import contextmanager

import httpx
import pytest

from sagekin import Observation


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def sent(agent, call=-1):
    """The last message of a request to the scripted model."""
    return agent.carrier.requests[call].messages[-1].content


def files_holding(folder, text):
    """Searched by another process: closing a database file here would drop SQLite's locks."""
    found = subprocess.run(["grep", "-rliaF", text, folder], capture_output=True, text=True)
    return found.stdout.split()


def views(agent):
    """Every derived table, for comparing with a rebuild."""
    kept = {"events", "nodes", "heads", "migrations", "vector_signs"}
    with agent.record.reading() as db:
        names = [
            name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type='table'")
        ]
        return {
            name: sorted(db.execute(f"SELECT * FROM {name}"), key=repr)
            for name in names
            if name not in kept
        }


def proposing(table):
    """A scripted extractor: `table` maps words of a note to its (subject, relation, value)s."""

    def reply(request):
        if not request.schema:
            return "Noted."
        note = request.messages[-1].content.rpartition("Note: ")[2]
        facts = [fact for words, found in table.items() if words in note for fact in found]
        keys = ("subject", "relation", "value", "ended")
        return json.dumps({"facts": [dict(zip(keys, fact, strict=False)) for fact in facts]})

    return reply


def stream(*pieces, finish="stop"):
    """An OpenAI-style event stream."""
    chunks = [{"choices": [{"delta": {"content": piece}}]} for piece in pieces]
    if finish:
        chunks.append({"choices": [{"delta": {}, "finish_reason": finish}]})
        chunks.append({"choices": [], "usage": {"prompt_tokens": 40, "completion_tokens": 3}})
    return "".join(f"data: {json.dumps(each, ensure_ascii=False)}\n\n" for each in chunks).encode()


def killed(home, code, *, at, nth=1):
    """Runs `code` on `home` in a process that gets SIGKILL as it calls `at` for the nth time."""
    module, _, name = at.rpartition(".")
    script = f"""
import itertools, os, pkgutil, signal, sys
from sagekin import Agent
home, holder, calls = sys.argv[1], pkgutil.resolve_name({module!r}), itertools.count(1)
def dying(*args, real=getattr(holder, {name!r}), **options):
    if next(calls) == {nth}:
        os.kill(os.getpid(), signal.SIGKILL)
    return real(*args, **options)
setattr(holder, {name!r}, dying)
{code}
"""
    assert subprocess.run([sys.executable, "-c", script, home]).returncode == -signal.SIGKILL


def held(agent, *fields):
    """What recall can find, in order of writing: texts, or tuples of the fields named."""
    with agent.record.reading() as db:
        hits = agent.index.hits({seq: 0.0 for (seq,) in db.execute("SELECT seq FROM notes")})
    rows = [vars(hit) | {"day": hit.time[:10]} for hit in sorted(hits, key=lambda hit: hit.seq)]
    return [tuple(row[name] for name in fields) if fields else row["text"] for row in rows]


def call(tool, **args):
    """What a scripted model says to choose a tool."""
    return json.dumps({"tool": tool, "args": args})


DONE = '{"tool": "done"}'


def tree(folder):
    """Every file and folder under one, with each file's bytes."""
    return {
        str(path.relative_to(folder)): path.read_bytes() if path.is_file() else None
        for path in folder.rglob("*")
    }


def eventually(condition, seconds=30):
    """What the condition gives once it holds. The limit is for a hang, and measures nothing."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never came to hold"
        time.sleep(0.05)
    return found


def told(agent):
    """Every notification so far, as its title and text."""
    return [f"{each.title}: {each.text}" for each in agent.inbox(1000, seen_too=True)]


def settle(life):
    """One beat, and all the work that follows from it."""
    life.tick()
    while life.work():
        life.tick()


def report(life, clock, source, values, minutes=1):
    for value in values:
        clock.advance(minutes=minutes)
        life.offer(Observation(source, value))
        life.tick()


@contextmanager
def serving(home, *options, **env):
    command = [sys.executable, "-m", "sagekin", "serve", "--port", "0", "--json", "--home", home]
    command += options
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | env) as process:
        try:
            yield json.loads(process.stdout.readline())["url"]
            process.send_signal(signal.SIGTERM)
            assert process.wait(30) == 0
        finally:
            process.kill()


def pdf_saying(text):
    from pypdf import PdfWriter
    from pypdf.generic import ContentStream, DictionaryObject, NameObject

    def named(**entries):
        return DictionaryObject({NameObject(f"/{key}"): it for key, it in entries.items()})

    writer, data = PdfWriter(), io.BytesIO()
    page, content = writer.add_blank_page(300, 300), ContentStream(None, writer)
    font = named(Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    page[NameObject("/Resources")] = named(Font=named(F=font))
    content.set_data(f"BT /F 9 Tf 9 200 Td ({text}) Tj ET".encode())
    page.replace_contents(content)
    writer.write(data)
    return data.getvalue()


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def go(page, place):
    page.evaluate("place => { location.hash = place }", place)
    page.locator(f'.{place.partition("/")[0]}[aria-busy="false"]').wait_for()


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).first.click()


def say(page, text):
    page.get_by_label("Message", exact=True).fill(text)
    page.keyboard.press("Enter")
    page.locator(".said").filter(has_text=text).last.wait_for()


@contextmanager
def running(program, arguments, ready, env=()):
    if not shutil.which(program):
        pytest.skip(f"{program} is not on PATH")
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    env = os.environ | dict(env)
    process = subprocess.Popen([program, *arguments], env=env, start_new_session=True, **quiet)
    try:
        with httpx.Client(transport=httpx.HTTPTransport(retries=8)) as client:
            while client.get(ready).status_code != 200:
                time.sleep(0.2)
        yield process
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
