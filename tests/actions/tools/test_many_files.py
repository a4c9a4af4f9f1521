"""Finding, renaming, sorting, replacing, packing and unpacking, each as one act."""

import io
import os
import tarfile
import zipfile
from datetime import UTC, datetime

import pytest
from PIL import Image
from support import tree

from sagekin.actions.tools.files import archives


@pytest.fixture
def files(workspace, write):
    def make(*names, text=None, day="2026-06-01"):
        when = datetime.fromisoformat(day).replace(hour=12, tzinfo=UTC).timestamp()
        for name in names:
            os.utime(write(f"work/{name}", name if text is None else text), (when, when))

    return make


def names(workspace):
    return sorted(name for name, data in tree(workspace).items() if data is not None)


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        ({"template": "lisbon-01.jpg"}, "lisbon-01.jpg lisbon-02.jpg lisbon-03.png notes.txt"),
        (
            {"template": "{date} {n}", "name": "*.jpg"},
            "2026-06-01 1.JPG 2026-06-01 2.JPG IMG_11.png notes.txt",
        ),
        ({"old": "img_", "new": ""}, "10.JPG 11.png 9.JPG notes.txt"),
        ({"old": "txt", "new": "md"}, "IMG_10.JPG IMG_11.png IMG_9.JPG notes.md"),
        ({"case": "lower"}, "img_10.jpg img_11.png img_9.jpg notes.txt"),
    ],
)
def test_many_files_are_renamed(agent, workspace, files, args, expected):
    files("IMG_9.JPG", "IMG_10.JPG", "IMG_11.png", "notes.txt")
    agent.act("rename_files", {"path": "."} | args)
    assert " ".join(names(workspace)) == expected


def test_a_counter_follows_the_order_of_numbers_and_may_reuse_names(agent, workspace, files):
    files("0.a", "1.a", "2.a", "10.a")
    agent.act("rename_files", {"path": ".", "template": "{n}"})
    assert tree(workspace) == {"1.a": b"0.a", "2.a": b"1.a", "3.a": b"2.a", "4.a": b"10.a"}


@pytest.mark.parametrize(
    ("tool", "args", "reason"),
    [
        ("rename_files", {"path": "a", "template": "{year}"}, "would get the same name"),
        ("rename_files", {"path": "a", "template": "../{n}"}, "no name for a file"),
        ("rename_files", {"path": "a", "template": "{size}"}, "cannot hold"),
        ("sort_files", {"path": "a", "by": "kind", "into": "."}, "Documents/2.txt exists already"),
        ("delete_file", {"path": "a", "older_than": "soon"}, "not a time"),
        ("delete_file", {"path": "a", "kind": "videos"}, "no files in a (kind videos)"),
    ],
)
def test_a_plan_that_cannot_work_stops_with_its_reason(agent, workspace, files, tool, args, reason):
    files("a/1.txt", "a/2.txt", "Documents/2.txt")
    before, act = tree(workspace), agent.act(tool, args)
    assert (act.status, tree(workspace)) == ("failed", before)
    assert reason in act.result


def test_files_are_sorted_by_the_date_that_they_state(agent, workspace, files):
    photo, exif = io.BytesIO(), Image.Exif()
    exif.get_ifd(0x8769)[0x9003] = "2019:08:03 10:00:00"
    Image.new("RGB", (1, 1)).save(photo, "JPEG", exif=exif)
    files("IMG_2021.jpg", text=photo.getvalue())
    files("IMG_20240301_1200.png", "bill 2023-11-05.pdf", "plain.txt")
    agent.act("sort_files", {"path": ".", "by": "month"})
    assert [name[:7] for name in names(workspace)] == ["2019-08", "2023-11", "2024-03", "2026-06"]


def test_the_law_rules_on_each_file_and_one_approval_covers_all(agent, workspace, files):
    files(*(f"in/{n}.pdf" for n in range(12)), "in/a.jpg", "in/secret.txt")
    agent.law.enact("forbid", "read", "*secret*")
    ban = agent.law.enact("forbid", "write", "in/7.pdf")
    before, args = tree(workspace), {"path": "in", "by": "kind"}
    act = agent.act("sort_files", args)
    assert (act.status, tree(workspace)) == ("denied", before)
    assert "(in/7.pdf)" in act.reason
    agent.law.remove(ban)
    agent.law.enact("ask", "write", "in/7.pdf")
    act = agent.act("sort_files", args)
    assert "in/a.jpg -> in/Images/a.jpg" in agent.pending()[0].preview.splitlines()
    done = agent.approve(act.seq).result
    assert (
        done
        == "Sorted 13 files in in into in/Documents (12), in/Images (1). Your law kept back 1 file."
    )
    agent.undo(act.seq)
    assert tree(workspace) == before


def test_an_approval_does_not_cover_a_file_that_came_later(agent, workspace, files):
    files("a.tmp")
    act = agent.act("delete_file", {"path": ".", "name": "*.tmp"})
    files("b.tmp")
    assert (agent.approve(act.seq).status, names(workspace)) == ("failed", ["a.tmp", "b.tmp"])


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        ({"older_than": "6 months"}, ["old tax.pdf"]),
        ({"during": "2023"}, ["old tax.pdf"]),
        ({"name": "big, old_*"}, ["big.mp4"]),
        ({"larger_than": "1 kB"}, ["big.mp4"]),
        ({"kind": "documents", "except": "tax", "containing": "SAME"}, ["a (1).txt", "a.txt"]),
        ({"name": "*.txt", "except": "Work/a.txt"}, ["a (1).txt"]),
        ({"only": "duplicates"}, ["a (1).txt"]),
        ({"only": "empty"}, ["nothing"]),
    ],
)
def test_filters_choose_the_files(agent, workspace, files, args, expected):
    files("a.txt", "a (1).txt", ".hidden", text="same")
    files("old tax.pdf", day="2023-05-01")
    files("big.mp4", text="x" * 2000)
    files("nothing", text="")
    agent.act("move_file", {"source": ".", "target": "out"} | args)
    assert names(workspace / "out") == expected


def test_finding_counts_ranks_and_says_among_what(agent, workspace, files):
    files("logs/a.log", "logs/b.log", text="ok\nERROR 1\nerror 2\n")
    files("film.mp4", text="x" * 2500)

    def found(**args):
        return agent.act("find_files", args).result.splitlines()

    assert found(show="largest", top=1)[1:] == ["- film.mp4 (2.5 kB, 2026-06-01)"]
    assert found(name="*.log", show="count") == [
        "2 files in the workspace (name *.log), 38 bytes in all."
    ]
    assert found(containing="error", show="matching lines")[0].startswith("4 lines, in 2 files")
    assert found(show="duplicates")[1] == "- logs/a.log = logs/b.log"
    assert found(show="folder sizes")[2] == "- logs: 38 bytes in 2 files"


def test_a_replacement_takes_whole_words_and_keeps_other_bytes(agent, workspace, files):
    files("a.txt", text=b"10.0.0.1 caf\xe9 10.0.0.15\r\n")
    files("b.bin", text=b"\0 10.0.0.1")
    act = agent.act("replace_text", {"path": ".", "old": "10.0.0.1", "new": r"\1"})
    assert tree(workspace) == {"a.txt": b"\\1 caf\xe9 10.0.0.15\r\n", "b.bin": b"\0 10.0.0.1"}
    assert "I left 1" in act.result


@pytest.mark.parametrize("name", ["out.zip", "out.tar.gz"])
def test_what_is_packed_unpacks_the_same(agent, workspace, files, name):
    files("trip/a.txt", "trip/é/b.txt")
    agent.act("pack", {"source": "trip", "target": name})
    assert agent.act("unpack", {"source": name}).status == "failed"  # It would overwrite.
    agent.act("unpack", {"source": name, "target": "again"})
    assert tree(workspace / "again/trip") == tree(workspace / "trip")


def zipped(name, data=b"x"):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("fine.txt", "fine")
        archive.writestr(name, data)
    return packed.getvalue()


def with_a_link():
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as archive:
        link = tarfile.TarInfo("link")
        link.type, link.linkname = tarfile.SYMTYPE, ".."
        archive.addfile(link)
    return packed.getvalue()


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (zipped("../out"), "outside its folder"),
        (zipped("a\\..\\..\\out"), "outside its folder"),
        (with_a_link(), "holds a link"),
        (zipped("big", bytes(20_000)), "more than the limit"),
        (zipped("fine.txt/inside"), "nothing can be put in it"),
        (b"no archive", "is damaged"),
        (zipped("b", b"abc" * 99).replace(b"KLJN", b"KLJX"), "is damaged"),
    ],
    ids=range(7),
)
def test_a_bad_archive_changes_nothing(agent, workspace, files, monkeypatch, data, reason):
    monkeypatch.setattr(archives, "MOST_BYTES", 10_000)
    files("a.zip", text=data)
    act = agent.act("unpack", {"source": "a.zip"})
    assert (act.status, list(tree(workspace))) == ("failed", ["a.zip"])
    assert reason in act.result


def test_the_machine_is_reported_without_a_command(agent):
    lines = agent.act("machine").result.splitlines()
    assert {"Disk", "Memory:", "Load", "Up", "Most"} <= {line.split()[0] for line in lines}


def test_nothing_is_passed_over_or_widened_in_silence(agent, workspace, files):
    files("p/a.jpg", "p/b.JPG", "p/2023/c.jpg", text="10.0.0.15")
    files("wide.txt", text="Ann".encode("utf-16"))

    def said(tool, **args):
        return agent.act(tool, args).result

    assert "I left 1 more in subfolders" in said("pack", source="p", kind="images")
    assert "except inside longer words" in said("replace_text", path="p", old="10.0.0.1", new="x")
    assert "I cannot edit wide.txt" in said("replace_text", path=".", old="Ann", new="x")
    files("app/.settings", "app/main.py", text="host=nas")
    assert "I left app/.settings" in said("replace_text", path="app", old="nas", new="x")
    assert "no files" in said("move_file", source="p/a.jpg", target="q/", containing="zzz")
    assert said("copy_file", source="p/*.jpg", target="q") == "Copied p/a.jpg to q/a.jpg."
    (workspace / os.fsdecode(b"p/caf\xe9.txt")).touch()
    assert "is not UTF-8" in said("sort_files", path="p", by="kind")


def test_several_files_do_not_go_into_a_folder_with_a_files_name(agent, workspace, files):
    files("a.pdf", "b.pdf")
    act = agent.act("move_file", {"source": ".", "name": "*.pdf", "target": "car.pdf/"})
    assert "car.pdf is a file's name" in act.result
    assert names(workspace) == ["a.pdf", "b.pdf"]


def test_braces_in_a_name_mean_either(agent, workspace, files):
    files("slip-jan.pdf", "slip-feb.pdf", "slip-mar.pdf", "x.txt")
    agent.act("move_file", {"source": ".", "name": "x.txt, slip-{jan,feb}", "target": "out/"})
    assert names(workspace) == ["out/slip-feb.pdf", "out/slip-jan.pdf", "out/x.txt", "slip-mar.pdf"]


def test_sorting_by_name_uses_the_folders_that_are_there(agent, workspace, files):
    files("data/in/ph_moor.csv", "data/in/ph_fen.csv", "data/moor/old.csv")
    agent.act("sort_files", {"path": "data/in", "by": "name", "into": "data"})
    assert names(workspace) == ["data/moor/old.csv", "data/moor/ph_moor.csv", "data/ph/ph_fen.csv"]
