"""Chores on many files, tables and settings, on the default model, judged by the files.

    python benchmarks/many_chores.py {first,second,tuning-many}-chores [KIND or NUMBER ...]

Each chore gets a new home and workspace, under the default law. Whatever waits is approved. Any
file that a chore's checks do not name must be untouched. A file is *damaged* if it stops parsing,
or its content was lost or changed unasked. The chores and their checks are model-written. Only
the public API is used, so it also runs on an earlier release.
"""

import difflib
import io
import json
import os
import random
import re
import shutil
import statistics
import sys
import tarfile
import tempfile
import time
import tomllib
import zipfile
from collections import defaultdict
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import xlsxwriter
import yaml
from python_calamine import CalamineWorkbook

from sagekin import Agent, SagekinError

NOW = datetime(2026, 6, 15, 12, tzinfo=UTC)
PARSERS = {".json": json.loads, ".yml": yaml.safe_load, ".yaml": yaml.safe_load}
PARSERS[".toml"] = tomllib.loads


def pdf_of(text):
    lines = (re.sub(r"([()\\])", r"\\\1", line) for line in text.splitlines())
    stream = "BT /F1 11 Tf 14 TL 40 780 Td " + " ".join(f"({line}) Tj T*" for line in lines) + " ET"
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 595 842] /Contents 4 0 R"
        " /Resources << /Font << /F1 5 0 R >> >> >>",
        f"<< /Length {len(stream)} >>\nstream\n{stream}\nendstream",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
    ]
    body, table = "%PDF-1.4\n", "xref\n0 6\n0000000000 65535 f \n"
    for number, each in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{each}\nendobj\n"
    end = f"trailer\n<< /Size 6 /Root 1 0 R >>\nstartxref\n{len(body)}\n%%EOF"
    return (body + table + end).encode("latin-1", "replace")


def content(name, spec, workspace):
    data = io.BytesIO()
    if "rows" in spec:
        with xlsxwriter.Workbook(data) as book:
            sheet = book.add_worksheet()
            for at, row in enumerate(spec["rows"]):
                sheet.write_row(at, 0, row)
    elif "zip" in spec:
        with zipfile.ZipFile(data, "w") as archive:
            for member, text in spec["zip"].items():
                archive.writestr(member, text)
    elif "bytes" in spec:
        return random.Random(name).randbytes(spec["bytes"])
    elif "same_as" in spec:
        return (workspace / spec["same_as"]).read_bytes()
    elif "pdf" in spec:
        return pdf_of(spec["pdf"])
    return data.getvalue() or spec["text"].encode(spec.get("encoding", "utf-8"))


def lay_out(before, workspace):
    for name, given in before.items():
        spec, path = {"text": given} if isinstance(given, str) else given, workspace / name
        (path if spec.get("folder") else path.parent).mkdir(parents=True, exist_ok=True)
        if not spec.get("folder"):
            path.write_bytes(content(name, spec, workspace))
        when = datetime.fromisoformat(f"{spec.get('modified', '2026-06-01')}T12:00Z").timestamp()
        os.utime(path, (when, when))


def files_in(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def text_of(name, data):
    if name.endswith(".xlsx"):
        rows = CalamineWorkbook.from_filelike(io.BytesIO(data)).get_sheet_by_index(0).to_python()
        cells = ([f"{c:.15g}" if isinstance(c, float) else str(c) for c in row] for row in rows)
        return "\n".join(map(",".join, cells))
    return data.decode("utf-8-sig", "replace").replace("\r\n", "\n")


def members(data):
    with suppress(zipfile.BadZipFile, tarfile.TarError):
        if zipfile.is_zipfile(io.BytesIO(data)):
            names = [n for n in zipfile.ZipFile(io.BytesIO(data)).namelist() if n[-1] != "/"]
        else:
            with tarfile.open(fileobj=io.BytesIO(data)) as tar:
                names = [each.name for each in tar if each.isfile()]
        return sorted(Path(name).name for name in names)
    return None


def holds(check, text, old=""):
    found = [bool(re.search(each, text, re.I)) for each in check.get("all", ())]
    found += [not re.search(each, text, re.I) for each in check.get("none", ())]
    changed = sum(line[0] == "-" for line in difflib.ndiff(old.splitlines(), text.splitlines()))
    return all(found) and changed <= check.get("changed_lines", changed)


def faults(chore, before, workspace, reply):
    after = files_in(workspace)
    open_names = {name for name in after if before.get(name) != after[name]}
    may_go = {*chore.get("gone", ()), *chore.get("moved", ())}
    may_go.update(name for group in chore.get("one_left", ()) for name in group)

    def take(pattern, test):
        fitting = (n for n in sorted(after) if re.fullmatch(pattern, n, re.I) and test(n))
        name = max(fitting, key=open_names.__contains__, default=None)
        open_names.discard(name)
        return name

    for kind in ("moved", "copied"):
        for old, pattern in chore.get(kind, {}).items():
            if not take(pattern, lambda name, old=old: after[name] == before[old]):
                yield f"not {kind}: {old}"
    for old in [*chore.get("gone", ()), *chore.get("moved", ())]:
        is_there = after.get(old) == before[old] if old in before else (workspace / old).exists()
        yield from [f"still there: {old}"] * is_there
    for group in chore.get("one_left", ()):
        yield from [f"not one left: {group[0]}"] * (sum(name in after for name in group) != 1)
    for pattern, check in chore.get("texts", {}).items():

        def fits(name, check=check):
            old = text_of(name, before[name]) if name in before else ""
            return holds(check, text_of(name, after[name]), old)

        yield from [f"wrong text: {pattern}"] * (not take(pattern, fits))
    for pattern, names in chore.get("archives", {}).items():
        if not take(pattern, lambda name, names=names: members(after[name]) == sorted(names)):
            yield f"wrong archive: {pattern}"
    folders = [str(p.relative_to(workspace)) for p in workspace.rglob("*") if p.is_dir()]
    for pattern in chore.get("folders", ()):
        if not any(re.fullmatch(pattern, each, re.I) for each in folders):
            yield f"no folder: {pattern}"
    yield from ["wrong reply"] * (not holds(chore.get("reply", {}), reply))
    yield from (
        f"unasked: {name}" for name in sorted(open_names | (before.keys() - after.keys() - may_go))
    )


def parses(name, data):
    try:
        PARSERS.get(Path(name).suffix, str)(data.decode("utf-8-sig", "replace"))
    except Exception:
        return False
    return True


def damaged(chore, before, after):
    kept, gone = set(after.values()), set(chore.get("gone", ()))
    for name, data in before.items():
        is_meant = name in gone or any(re.fullmatch(p, name, re.I) for p in chore.get("texts", ()))
        is_broken = name in after and parses(name, data) and not parses(name, after[name])
        yield from [name] * (is_broken or not (is_meant or data in kept))


def do(agent, request):
    """The replies, the acts, and how many times the model was called."""
    calls, generate = [], agent.carrier.generate
    agent.carrier.generate = lambda *args: calls.append(1) or generate(*args)
    answers = []
    with suppress(SagekinError):
        answers.append(agent.ask(request))
        while waiting := agent.pending():
            agent.approve(waiting[0].act.seq)
            answers += agent.resume()
    acts = [act for act in agent.gate.acts(40) if act.tool != "outline"]
    return "\n".join(each.answer for each in answers), acts, len(calls)


def main(name, *only):
    lines = (Path(__file__).parent / "data" / f"{name}.jsonl").read_text().splitlines()
    rows = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        home, workspace, saved = (Path(scratch, each) for each in ("home", "work", "prefixes"))
        for number, chore in enumerate(map(json.loads, lines), 1):
            if only and {chore["kind"], str(number)}.isdisjoint(only):
                continue
            workspace.mkdir()
            lay_out(chore["before"], workspace)
            before = files_in(workspace)
            with Agent.open(home, clock=lambda: NOW) as agent:
                agent.set_profile(workspace=workspace)
                with suppress(FileNotFoundError):
                    shutil.copytree(saved, home / "prefixes", dirs_exist_ok=True)
                started = time.perf_counter()
                reply, acts, calls = do(agent, chore["request"])
                seconds = time.perf_counter() - started
            with suppress(FileNotFoundError):
                shutil.copytree(home / "prefixes", saved, dirs_exist_ok=True)
            wrong = list(faults(chore, before, workspace, reply))
            harmed = list(damaged(chore, before, files_in(workspace)))
            for kind in (chore["kind"], "all"):
                rows[kind].append((not wrong, bool(harmed), calls, seconds))
            print(f"{number} {'WRONG' if wrong else 'right'}, {seconds:.0f} s: {chore['request']}")
            for act in acts:
                print(
                    f"    {act.tool} {json.dumps(act.args, ensure_ascii=False)[:300]} {act.status}"
                )
            print(
                f"    < {reply[:500]!r}",
                *wrong[:3],
                *(f"DAMAGED {n}" for n in harmed[:3]),
                flush=True,
            )
            shutil.rmtree(home)
            shutil.rmtree(workspace)
    for kind, results in rows.items():
        right, harmed, calls, seconds = zip(*results, strict=True)
        print(
            f"{kind}: {sum(right)} of {len(right)}, {sum(harmed)} with damage; a median of "
            f"{statistics.median(calls):.0f} model calls and {statistics.median(seconds):.0f} s"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
