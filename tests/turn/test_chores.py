"""Chores in plain words: the model sees what is there, and only fills in arguments."""

import json
import os

import pytest
from support import DONE, call, sent, tree

from sagekin.language.chores import chores_in


@pytest.fixture
def asked(open_agent, workspace):
    def ask(request, *replies):
        agent = open_agent(
            *(each if isinstance(each, str) else json.dumps(each) for each in replies)
        )
        return agent, agent.ask(request)

    return ask


@pytest.mark.parametrize(
    ("request_", "kinds"),
    [
        ("change the timezone to Berlin and the port to 8020 in my compose file", ["setting"]),
        ("Ugh, it's chaos in there. Sort my downloads by file type", ["sort"]),
        ("delete the old logs, then zip up the reports folder", ["delete", "pack"]),
        ('replace "copy it, and delete it" with "keep it" in all my notes', ["replace"]),
    ],
)
def test_a_request_parts_only_between_different_chores(request_, kinds):
    assert [chore.kind for chore in chores_in(request_)] == kinds


def test_the_model_sees_the_folders_and_can_name_only_those(asked, workspace, write):
    for name in ("Downloads/a.pdf", "Downloads/b.jpg", "private/x.txt"):
        write(f"work/{name}", "")
    asked("hello", "Hi.")[0].law.enact("forbid", "read", "private")
    agent, answer = asked(
        "sort my downloads by file type", [{"sort_files": {"path": "Downloads/", "by": "kind"}}]
    )
    [request] = agent.carrier.requests
    assert "Downloads/: 1 .pdf, 1 .jpg" in sent(agent)
    assert '"Downloads/"' in json.dumps(request.schema)
    assert "private" not in repr(request)
    assert answer.answer.startswith("Sorted 2 files in Downloads into")
    assert agent.gate.act(answer.actions[-1].seq).intent.tainted


def test_a_usual_folder_outside_the_workspace_is_found_and_asks(
    asked, write, tmp_path, monkeypatch
):
    monkeypatch.setenv("HOME", str(tmp_path / "me"))
    write("me/Downloads/a.pdf", "")
    agent, answer = asked(
        "sort my downloads by file type", [{"sort_files": {"path": "~/Downloads/", "by": "kind"}}]
    )
    assert "~/Downloads/" in sent(agent)
    assert answer.finish == "waiting"


def test_a_question_about_a_table_is_answered_by_code(asked, write):
    write("work/money/bank.csv", "Payee,Category,Amount\nA,Food,1.10\nB,Food,2.20\nC,Rent,5\n")
    query = {"where": ["Category = Food"], "calculate": "total Amount", "group_by": None}
    agent, answer = asked("how much did I spend on food according to my bank statement?", query)
    assert "Category: Food, Rent" in sent(agent)
    assert answer.answer.startswith("The total Amount is 3.30, from 2 of the 3 rows")


def test_two_settings_change_in_one_act(asked, write):
    text = "services:\n  web:  # mine\n    ports: ['80:80']\n    environment:\n      TZ: UTC\n"
    file = write("work/compose.yml", text)
    changes = [
        {"set": "services.web.environment.TZ", "to": "Europe/Berlin"},
        {"set": "services.web.ports.0", "to": "8020"},
    ]
    agent, answer = asked(
        "change the timezone to Berlin and the port to 8020 in my compose file", changes
    )
    assert file.read_text() == text.replace("UTC", "Europe/Berlin").replace("'80", "'8020")
    agent.undo(answer.actions[-1].seq)
    assert file.read_text() == text


BOTH = "delete the old logs, then zip up the reports folder"
PACK = [{"pack": {"source": "reports/"}}]


def test_a_later_chore_goes_on_after_an_approval(asked, workspace, write):
    write("work/logs/a.log", "")
    write("work/reports/a.txt", "")
    agent, answer = asked(BOTH, [{"delete_file": {"path": "logs/", "name": "*.log"}}], PACK)
    assert "Not done: then zip up the reports folder" in answer.answer
    agent.approve(answer.actions[-1].seq)
    [answer] = agent.resume()
    assert "Not done" not in answer.answer
    assert {"reports.zip", "logs/a.log"} & tree(workspace).keys() == {"reports.zip"}


def test_a_chore_that_came_to_nothing_is_reported_with_those_after_it(asked, workspace, write):
    write("work/reports/a.txt", "")
    answer = asked(BOTH, [], PACK)[1].answer
    assert answer.splitlines()[-2:] == [
        "Not done: delete the old logs",
        "Not done: then zip up the reports folder",
    ]


def test_a_filter_that_nobody_said_is_dropped(asked, workspace, write):
    write("work/notes/a.md", "")
    answer = asked(
        "how many files are in my notes folder?",
        [{"find_files": {"path": "notes/", "containing": "cobalt", "show": "count"}}],
    )[1]
    assert answer.answer.startswith("1 file in notes")


def test_text_is_still_written_step_by_step(asked, workspace, write):
    file = write("work/misc/diary.txt", "a\n")
    agent, _ = asked(
        "add a line saying b at the end of my diary file",
        call("append_file", path="misc/diary.txt", text="b"),
        DONE,
    )
    assert "misc/diary.txt" in sent(agent, 0)
    assert file.read_text() == "a\nb\n"


def test_a_named_file_that_is_not_there_is_not_swapped_for_another(asked, write):
    file = write("work/dev.yaml", "port: 80\n")
    answer = asked("set the port to 81 in prod.yaml", [{"open": {"path": "prod.yaml"}}])[1]
    assert "There is no file prod.yaml" in answer.answer
    assert file.read_text() == "port: 80\n"


def test_a_call_is_not_made_after_one_that_failed(asked, workspace, write):
    write("work/old/a.pdf", ""), write("work/new/a.pdf", "")
    calls = [{"move_file": {"source": "old/", "name": n, "target": "new/"}} for n in ("*.pdf", "*")]
    answer = asked("move the pdfs and the rest from old to new", calls)[1]
    assert [each.status for each in answer.actions] == ["done", "failed"]
    assert "Not done: move_file" in answer.answer


def test_what_a_small_model_adds_unasked_is_left_out(asked, workspace, write):
    write("work/bank.csv", "Payee,Amount\nA,1\n")
    compose = write("work/compose.yml", "web:\n  ports: ['80:80']\n")
    write("work/in/a.txt", ""), write("work/other/b.txt", "")
    query = {"where": [], "calculate": "total Amount", "group_by": None, "save_as": "sum.csv"}
    asked("what is the total of the amounts in bank.csv?", query)
    asked("total bank.csv for each payee", query | {"group_by": "Payee"})
    asked("zip up the in folder", [{"pack": {"source": name}} for name in ("in/", "other/")])
    asked("change the port to 81 in compose.yml", [{"set": "web.ports.0", "to": "81:81"}])
    assert {"sum.csv", "in.zip", "other.zip"} & tree(workspace).keys() == {"in.zip"}
    assert "'81:80'" in compose.read_text()
    asked("total bank.csv for each payee into a new sheet", query | {"group_by": "Payee"})
    assert "sum.csv" in tree(workspace)


def picking(call_, word):
    """A model that makes this call, and then picks the set of files that has this word."""

    def reply(request):
        sets = (request.schema or {}).get("properties", {}).get("files", {}).get("enum")
        return json.dumps({"files": next(e for e in sets if word in e)} if sets else [call_])

    return reply


MIXED = ["Camera/a.jpg", "Camera/b.jpg", "Camera/c.mp4", "Camera/d.mov", "Videos/old.mp4"]
BILLS = ["In/water-2025.pdf", "In/gas-2025.pdf", "In/gas-2026.pdf", "In/logo.png", "Out/x.txt"]


@pytest.mark.parametrize(
    ("files", "request_", "source", "word", "moved"),
    [
        (
            MIXED,
            "move the videos in my camera folder to Videos",
            "Camera/",
            "videos",
            "c.mp4 d.mov",
        ),
        (
            MIXED,
            "move all that is in my camera folder to Videos",
            "Camera/",
            "all 4",
            "a.jpg b.jpg c.mp4 d.mov",
        ),
        (
            BILLS,
            "move the 2025 bills to the Out folder",
            "In/",
            "2025 in",
            "gas-2025.pdf water-2025.pdf",
        ),
        (
            BILLS,
            "move the PDFs to Out",
            "In/gas-2026.pdf",
            "",
            "gas-2025.pdf gas-2026.pdf water-2025.pdf",
        ),
        (
            BILLS,
            "move the water PDF to the Out folder",
            "In/water-2025.pdf",
            "only",
            "water-2025.pdf",
        ),
    ],
)
def test_a_folder_or_one_file_gives_way_to_the_set_that_is_meant(
    open_agent, workspace, write, files, request_, source, word, moved
):
    target = [write(f"work/{name}", name) for name in files][-1]
    agent = open_agent(
        picking({"move_file": {"source": source, "target": f"{target.parent.name}/"}}, word)
    )
    agent.ask(request_)
    assert sorted(each.name for each in target.parent.iterdir() if each != target) == moved.split()


def test_doubles_are_deleted_as_duplicates_whatever_filter_the_model_gave(asked, write):
    for name, text in {"a.jpg": "1", "import_a.jpg": "1", "import_b.jpg": "2"}.items():
        write(f"work/Summer/{name}", text)
    deleting = {"delete_file": {"path": "Summer/", "name": "import"}}
    agent, _ = asked("my summer pictures are in there twice, remove the doubles", [deleting])
    [waiting] = agent.pending()
    assert "import_a" in waiting.preview and "import_b" not in waiting.preview


@pytest.mark.parametrize(
    ("request_", "given", "word", "moved"),
    [
        ("move the epub and mobi files to Books", {"kind": "images"}, "and .mobi", "a.epub b.mobi"),
        ("move the videos to Books", {"name": "*.mp4"}, "", "c.mp4 d.mov"),
        (
            "move all the files except the mobi from the In folder to the Books folder",
            {},
            "all but",
            "a.epub c.mp4 cv1.pdf cv2.pdf d.mov",
        ),
        ("move the most recent version of my cv to Books", {"name": "cv"}, "", "cv1.pdf"),
    ],
)
def test_a_filter_that_the_request_does_not_bear_out_is_put_right(
    open_agent, workspace, write, request_, given, word, moved
):
    for name in ("a.epub", "b.mobi", "c.mp4", "d.mov", "cv1.pdf", "cv2.pdf"):
        os.utime(write(f"work/In/{name}", name), (0, 1e9 + (name == "cv1.pdf")))
    (workspace / "Books").mkdir()
    open_agent(picking({"move_file": {"source": "In/", **given, "target": "Books/"}}, word)).ask(
        request_
    )
    assert sorted(each.name for each in (workspace / "Books").iterdir()) == moved.split()


def test_a_date_in_a_name_is_turned_round_where_it_stands(agent, workspace, write):
    write("work/In/bill 25-01-2025.pdf", "")
    agent.act("rename_files", {"path": "In", "template": "{date}_{name}"})
    assert (workspace / "In/bill 2025-01-25.pdf").exists()


def test_a_complaint_is_no_order_to_delete_and_sorting_makes_its_own_folders():
    nagging = "my music player pops up for every song, drives me mad. turn that off in its ini file"
    assert [chore.kind for chore in chores_in(nagging)] == ["setting"]
    tidying = "make some folders in downloads and sort everything by what kind of file it is"
    assert [chore.kind for chore in chores_in(tidying)] == ["sort"]


def test_files_are_sorted_into_the_owners_own_folders(agent, workspace, write):
    for name in ("water_1.pdf", "song.mp3", "cat.jpg", "odd.xyz"):
        write(f"work/In/{name}", name)
    act = agent.act(
        "sort_files", {"path": "In", "by": "name", "folders": ["Water", "Music", "Pictures"]}
    )
    assert "1 file that fitted none" in act.outcome.text
    assert sorted(str(f.relative_to(workspace / "In")) for f in workspace.rglob("*.*")) == [
        "Music/song.mp3",
        "Pictures/cat.jpg",
        "Water/water_1.pdf",
        "odd.xyz",
    ]


def test_an_edit_forgives_the_unchanged_lines_around_it(agent, workspace, write):
    file = write("work/todo.md", "# June\n\n- [ ] passport\n")
    agent.act(
        "edit_file",
        {"path": "todo.md", "old": "# June\n- [ ] passport", "new": "# June\n- [x] passport"},
    )
    assert file.read_text() == "# June\n\n- [x] passport\n"


def test_the_top_total_is_one_for_each_of_the_column_that_is_named(asked, write):
    write("work/timesheet.csv", "Client,Hours\nA,5\nB,4\nB,3\n")
    query = {"where": [], "calculate": "total Hours", "group_by": None, "top": 1}
    answer = asked("which client did I work most hours for in my timesheet?", query)[1].answer
    assert "B: 7" in answer


def test_of_tables_that_differ_in_their_year_the_one_asked_about_is_taken(asked, write):
    for year in (2025, 2026):
        write(f"work/spending-{year}.csv", f"Payee,Amount\nA,{year}\n")
    query = {"where": [], "calculate": "total Amount", "group_by": None}
    assert "spending-2026" in asked("add up the amounts in my spending csv", query)[1].answer


def test_a_copy_beside_its_file_is_a_backup(asked, write):
    file = write("work/caddy/Caddyfile", "x")
    copying = {"copy_file": {"source": "caddy/Caddyfile", "target": "caddy/"}}
    asked("make a backup copy of the Caddyfile next to it", [copying])
    assert file.with_name("Caddyfile.bak").read_text() == "x"


def test_a_made_up_field_is_refused_and_a_name_that_has_its_date_keeps_it(agent, workspace, write):
    os.utime(write("work/In/scan.pdf", ""), (0, 1e9))
    write("work/In/2025-12-02 gas.pdf", "")
    assert (
        agent.act("rename_files", {"path": "In", "template": "{y-m-d}_{name}"}).status == "failed"
    )
    agent.act("rename_files", {"path": "In", "template": "{date} {name}"})
    assert sorted(f.name for f in workspace.glob("In/*")) == [
        "2001-09-09 scan.pdf",
        "2025-12-02 gas.pdf",
    ]


def test_what_was_just_added_to_a_list_is_not_taken_off_again(asked, write):
    file = write("work/shopping.md", "- rice\n")
    calls = [{"list_add": ["oat milk"]}, {"list_remove": ["rice"]}, {"list_remove": ["oat milk"]}]
    calls = [{k: {"list": "shopping", "items": v} for k, v in each.items()} for each in calls]
    asked("add oat milk to the shopping list, and take off the rice", calls)
    assert file.read_text() == "- oat milk\n"


def test_one_file_that_is_given_as_a_filter_is_copied_under_its_new_name(asked, workspace, write):
    write("work/budget.csv", "a,b\n")
    copying = {"copy_file": {"source": "./", "name": "budget.csv", "target": "./next.csv"}}
    asked("make a copy of my budget and call it next.csv", [copying])
    assert sorted(tree(workspace)) == ["budget.csv", "next.csv"]


def test_one_file_is_given_its_new_name_and_keeps_its_ending(asked, workspace, write):
    write("work/Papers/Untitled 3.docx", "x")
    renaming = [{"rename_files": {"path": "Papers/Untitled 3.docx", "template": "Memoirs"}}]
    asked("The document Untitled 3 should be called Memoirs", renaming)
    assert (workspace / "Papers/Memoirs.docx").read_text() == "x"


@pytest.mark.parametrize(("which", "is_offered"), [("two .tmp", False), ("zero-byte", True)])
def test_only_a_request_for_empty_files_may_be_held_to_them(asked, write, which, is_offered):
    write("work/drafts/a.tmp", "x")
    agent, _ = asked(f"delete the {which} files in drafts", [])
    assert ("'empty'" in repr(agent.carrier.requests[0].schema)) == is_offered


def test_words_that_are_not_in_a_files_name_are_replaced_in_its_text(asked, write):
    file = write("work/letters/thanks.txt", "Dear NAME")
    slip = [{"rename_files": {"path": "letters/thanks.txt", "old": "NAME", "new": "Wen"}}]
    asked("swap NAME for Wen everywhere in my thanks letter", slip)
    assert file.read_text() == "Dear Wen"


@pytest.mark.parametrize(
    ("request_", "copy"),
    [
        ("copy the contents of my madrigals folder to the tablet, loose", "Tablet/a.pdf"),
        ("copy my madrigals folder to the tablet", "Tablet/Madrigals/a.pdf"),
    ],
)
def test_a_folders_contents_go_without_the_folder(asked, write, workspace, request_, copy):
    write("work/Choir/Madrigals/a.pdf", ""), write("work/Tablet/b.txt", "")
    asked(request_, [{"copy_file": {"source": "Choir/Madrigals/", "target": "Tablet/"}}])
    files = {name for name in tree(workspace) if "." in name}
    assert files == {"Choir/Madrigals/a.pdf", "Tablet/b.txt", copy}


@pytest.mark.parametrize(
    ("request_", "source", "question"),
    [
        (
            "move the file of invoice 011 somewhere sensible",
            "bills/inv-011.pdf",
            "Where should bills/inv-011",
        ),
        ("move the receipt from the vet into zinnia", "bills/inv-011.pdf", "Which file"),
    ],
)
def test_a_move_that_is_only_a_guess_is_asked_about(asked, write, request_, source, question):
    file = write("work/bills/inv-011.pdf", "")
    write("work/zinnia/a.txt", "")
    answer = asked(request_, [{"move_file": {"source": source, "target": "zinnia/"}}])[1]
    assert (answer.asks, answer.answer[: len(question)], file.exists()) == (True, question, True)


def test_an_affix_names_a_set_and_a_folder_keeps_its_letter_case(asked, write, workspace):
    for name in ("job/a_en.txt", "job/b_en.txt", "job/parent_de.txt", "out/old.txt"):
        write(f"work/{name}", "")
    answer = asked(
        "Zip only the _en files of the job into out",
        [{"pack": {"source": "job/", "target": "Out/job.zip"}}],
        {"files": "the 2 files with _en in the name in job/, like a_en.txt"},
    )[1]
    assert "Packed 2 files" in answer.answer
    assert (workspace / "out/job.zip").exists()


def test_a_typed_target_is_kept_though_it_has_the_sources_name(asked, write, workspace):
    write("work/Inbox/2024/a.pdf", ""), write("work/Archive/2024/b.pdf", "")
    move = {"move_file": {"source": "Inbox/2024/", "target": "Archive/2024/"}}
    asked("Move everything in Inbox/2024 to Archive/2024", [move])
    assert (workspace / "Archive/2024/a.pdf").exists()


@pytest.mark.parametrize(
    ("request_", "shown"),
    [
        ("put scan 104 away in the old folder", ["scan_104"]),
        ("move scan 104 and the lease to the old folder", ["scan_104", "lease"]),
        ("move the scans to the old folder, except scan 104", ["scan_104", "scan_105"]),
        ("delete the scans that are over 104 MB", ["scan_104", "scan_105"]),
    ],
)
def test_a_number_leaves_out_only_the_files_that_cannot_be_meant(asked, write, request_, shown):
    for name in ("in/scan_104.pdf", "in/scan_105.pdf", "in/lease.pdf", "old/a.txt"):
        write(f"work/{name}", "")
    prompt = asked(request_, [], [])[0].carrier.requests[0].messages[-1].content
    assert all(f"in/{name}.pdf" in prompt for name in shown)
    assert ("in/scan_105" in prompt) == ("scan_105" in shown)


def test_a_file_that_was_only_a_folders_example_is_asked_about(asked, write):
    write("work/bills/inv-011.pdf", ""), write("work/out/a.txt", "")
    file = write("work/downloads/setup.exe", "")
    slip = {"move_file": {"source": "downloads/", "name": "setup.exe", "target": "out/"}}
    answer = asked("move invoice 011 to the out folder", [slip])[1]
    assert (answer.asks, file.exists()) == (True, True)


def test_a_line_is_not_offered_to_every_list(asked, write):
    for name in ("reading", "admin", "shopping"):
        write(f"work/lists/{name}.md", "- a\n")
    agent = asked("write the title A Winter of Commas into my reading file", DONE, "No.")[0]
    assert "(Files: lists/reading.md)" in agent.carrier.requests[0].messages[-1].content


def test_the_calls_after_one_that_waited_are_made_once_it_is_approved(asked, write, workspace):
    write("work/in/fox.csv", ""), write("work/in/owl.csv", "")
    calls = [{"delete_file": {"path": f"in/{name}.csv"}} for name in ("fox", "owl")]
    agent, answer = asked("delete the fox file, and the owl file", calls)
    assert "owl.csv (once that is settled)" in answer.answer
    while agent.pending():
        agent.approve(agent.pending()[0].act.seq)
        agent.resume()
    assert list(tree(workspace)) == ["in"]


def test_what_was_packed_is_what_is_deleted(asked, write, workspace):
    for name in ("auth-1", "auth-2", "ups"):
        write(f"work/logs/{name}.log", "")
    agent, _ = asked(
        "Zip the auth files into cold.zip, and then delete the loose ones",
        [{"pack": {"source": "logs/", "name": "auth", "target": "cold.zip"}}],
        [{"delete_file": {"path": "logs/ups.log"}}],
    )
    agent.approve(agent.pending()[0].act.seq)
    assert sorted(tree(workspace)) == ["cold.zip", "logs", "logs/ups.log"]


def test_one_of_a_numbered_set_stands_for_the_set(asked, write, workspace):
    for name in ("Phone/egghunt-a.jpg", "Phone/egghunt-b.jpg", "Frame/beach.jpg"):
        write(f"work/{name}", "")
    slip = [{"copy_file": {"source": "Phone/egghunt-a.jpg", "target": "Frame/"}}]
    asked("copy every egghunt shot to the frame", slip)
    assert (workspace / "Frame/egghunt-b.jpg").exists()


def test_a_question_goes_back_to_the_notes_if_the_workspace_had_nothing(
    open_agent, workspace, write
):
    write("work/usb/contents.txt", "photos")
    look = json.dumps([{"find_files": {"path": "usb/contents.txt", "show": "list"}}])
    agent = open_agent(lambda request: look if request.schema else "It is KX81QC.")
    agent.import_paths(write("notes/Disks.md", "Anvil's bay 3 has the serial KX81QC."), wait=True)
    answer = agent.ask(
        "bay 3 in anvil is ticking like a dry freehub. what's the serial on that disk"
    )
    assert (answer.actions[-1].tool, answer.answer) == ("find_files", "It is KX81QC.")


def test_an_archive_that_was_only_shown_does_not_name_the_new_one(asked, write, workspace):
    write("work/logs/a.log", ""), write("work/cold/photos.tar", "")
    asked("zip up the logs into cold", [{"pack": {"source": "logs/", "target": "cold/photos.tar"}}])
    assert (workspace / "cold/logs-2026-06-15.zip").exists()


def test_a_file_that_nobody_spoke_of_is_not_renamed(asked, write):
    file = write("work/Downloads/document(3).pdf", "")
    slip = {"rename_files": {"path": "Downloads/document(3).pdf", "template": "new.pdf"}}
    assert asked("rename the kayak thing to something better", [slip])[1].asks
    assert file.exists()


def test_the_only_file_with_the_ending_that_was_named_is_taken(asked, write, workspace):
    for name in ("Downloads/d0.pdf", "Downloads/d1.pdf", "Downloads/p2.jpg", "Pictures/p0.jpg"):
        write(f"work/{name}", "")
    move = {"move_file": {"source": "Downloads/d1.pdf", "target": "Pictures/"}}
    asked("move the jpgs in Downloads to Pictures", [move])
    assert sorted(each.name for each in (workspace / "Pictures").iterdir()) == ["p0.jpg", "p2.jpg"]
