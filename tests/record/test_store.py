import random
import shutil
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import rfc8785
from hypothesis import given
from hypothesis import strategies as st

from sagekin import Agent, InputError, StorageError
from sagekin.memory.notes import NotesView
from sagekin.record import Event, database, merkle

WRITER = """
import sys
from sagekin import Agent
with Agent.open(sys.argv[1]) as agent:
    for number in range(int(sys.argv[2])):
        print(agent.remember(f"note {number}"), flush=True)
"""


def writer(home, count):
    return subprocess.Popen(
        [sys.executable, "-c", WRITER, home, str(count)], stdout=subprocess.PIPE
    )


def test_four_processes_write_one_valid_log(home):
    writers = [writer(home, 200) for _ in range(4)]
    seqs = [int(seq) for each in writers for seq in each.communicate()[0].split()]
    assert sorted(seqs) == list(range(2, 802))
    with Agent.open(home) as agent:
        assert (agent.verify(), agent.status().records) == (801, 800)


def test_an_acknowledged_write_survives_kill_9(home):
    chance = random.Random(0)
    for _ in range(5):
        process = writer(home, 10**6)
        first = process.stdout.readline()
        time.sleep(chance.random() / 10)
        process.kill()
        acknowledged = int((first + process.communicate()[0]).split()[-1])
        with Agent.open(home) as agent:
            assert agent.verify() >= acknowledged


@pytest.mark.parametrize("waiting", ["remember", "scrub"])
def test_a_thread_that_waits_for_another_writer_holds_up_no_read(open_agent, waiting):
    agent, other = open_agent(), open_agent()
    work = {"remember": lambda: agent.remember("waits"), "scrub": agent.record.scrub}[waiting]
    with ThreadPoolExecutor() as threads:
        with other.record.writing():
            other.remember("first")
            write = threads.submit(work)
            time.sleep(0.2)
            assert threads.submit(agent.verify).result(10) == 1
            assert not write.done()
        assert write.result(10) == {"remember": 3, "scrub": None}[waiting]


def test_a_writer_that_never_ends_is_named(open_agent, monkeypatch):
    monkeypatch.setattr(database, "BUSY_SECONDS", 0.1)
    agent, other = open_agent(), open_agent()
    with other.record.writing(), pytest.raises(StorageError, match="still writing"):
        agent.remember("waits")
    assert agent.remember("goes on") == 2


def test_backup_and_doctor_during_writes_lose_nothing(agent, home, tmp_path, cli):
    process = writer(home, 600)
    seen = int(process.stdout.readline())
    agent.backup(tmp_path / "backup")
    assert cli("doctor", "--json").json["ok"]
    process.communicate()
    assert agent.status().records == 600
    agent.verify()
    Agent.restore(tmp_path / "backup", tmp_path / "copy")
    with Agent.open(tmp_path / "copy") as copy:
        assert copy.verify() >= seen


def test_a_full_disk_gives_advice_and_leaves_a_log_that_verifies(tmp_path, cli):
    script = (
        f"mount -t tmpfs -o size=600k none {tmp_path} || exit 77;"
        '"$@" remember first && yes word | head -c 2000000 | "$@" remember -; "$@" verify'
    )
    under = ["unshare", "-rm", "sh", "-c", script, "sh"]
    if not shutil.which("unshare") or subprocess.run([*under[:2], "true"]).returncode:
        pytest.skip("a small disk cannot be mounted here")
    ran = cli(under=under)
    assert "The disk is full" in ran.err
    assert "verifies: 2 events" in ran.out


def test_a_read_only_home_can_be_searched_and_hands_back_what_was_typed(home, cli):
    cli("remember", "The spare key is in the shed.")
    script = f'mount --bind -o ro {home} {home} && exec "$@"'
    under = ["unshare", "-rm", "sh", "-c", script, "sh"]
    if not shutil.which("unshare") or subprocess.run([*under[:2], "true"]).returncode:
        pytest.skip("a folder cannot be mounted read-only here")
    for command in ("remember", "ask"):
        ran = cli(command, "words worth keeping", under=under)
        assert ran.code == 1
        assert "read-only" in ran.err
        assert "words worth keeping" in ran.err
    assert "shed" in cli("recall", "key", under=under).out
    assert cli("verify", under=under).code == 0


def test_a_newer_format_is_refused_untouched(home):
    Agent.open(home).close()
    with closing(sqlite3.connect(home / "record.db")) as db:
        db.execute("PRAGMA user_version = 99")
    before = (home / "record.db").read_bytes()
    with pytest.raises(StorageError, match=r"format 99.*Upgrade"):
        Agent.open(home)
    assert (home / "record.db").read_bytes() == before


def test_a_new_migration_runs_once_and_a_failed_one_changes_nothing(agent, open_agent, monkeypatch):
    known, table = database.MIGRATIONS, "CREATE TABLE later (x)"
    monkeypatch.setattr(database, "MIGRATIONS", [*known, ("later", [table, "nonsense"])])
    with pytest.raises(sqlite3.OperationalError):
        open_agent()
    monkeypatch.setattr(database, "MIGRATIONS", [*known, ("later", [table])])
    open_agent()
    with open_agent().record.reading() as db:
        assert database.format_version(db) == len(known) + 1
    assert agent.verify() == 1


def test_a_view_of_another_version_is_rebuilt_on_opening(agent, open_agent, monkeypatch):
    agent.remember("The boiler is in the attic.")
    with agent.record.writing() as db:
        db.execute("DELETE FROM notes")
    monkeypatch.setattr(NotesView, "version", NotesView.version + 1)
    assert open_agent().recall("boiler")[0].seq == 2


def test_a_damaged_file_is_named(home, cli):
    cli("init")
    (home / "record.db").write_bytes(b"not a database" * 100)
    ran = cli("verify", "--json")
    assert (ran.code, ran.json["ok"]) == (1, False)
    assert "damaged" in ran.err


def test_text_that_is_not_unicode_is_refused_whole(agent):
    with pytest.raises(InputError, match="UTF-8"):
        agent.remember("bad \ud800")
    assert agent.verify() == 1


@given(st.integers(1, 2**53 - 1), st.text(), st.lists(st.integers(1, 2**53 - 1)))
def test_a_leaf_covers_the_rfc_8785_bytes_of_its_header(seq, text, parents):
    header = dict.fromkeys(["written", "time", "kind", "actor", "origin"], text)
    header |= {"seq": seq, "parents": parents}
    leaf = Event(**header, digest=b"\xab", body=None).leaf()
    assert leaf == merkle.leaf_hash(rfc8785.dumps(header | {"digest": "ab"}))


def test_a_home_on_a_full_disk_can_be_searched_exported_and_backed_up(tmp_path):
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("this user cannot mount a small disk")
    script = """
        mkdir disk && mount -t tmpfs -o size=2m none disk || exit 77
        sagekin() { "$0" -m sagekin --home disk/home "$@"; }
        sagekin remember "The kiln is blue."
        cat /dev/zero > disk/fill
        sagekin recall kiln && sagekin export out && sagekin backup b.tar && sagekin remember x
    """
    command = ["unshare", "-rm", "sh", "-c", script, sys.executable]
    ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    if ran.returncode == 77:
        pytest.skip("this user cannot mount a small disk")
    assert "blue" in ran.stdout and "blue" in (tmp_path / "out/records.md").read_text()
    assert (tmp_path / "b.tar").stat().st_size and "The disk is full" in ran.stderr
