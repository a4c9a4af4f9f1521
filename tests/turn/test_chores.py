"""Chores in plain words: the model sees what is there, and only fills in arguments."""

import json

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
    asked("zip up the in folder", [{"pack": {"source": name}} for name in ("in/", "other/")])
    asked("change the port to 81 in compose.yml", [{"set": "web.ports.0", "to": "81:81"}])
    assert {"sum.csv", "in.zip", "other.zip"} & tree(workspace).keys() == {"in.zip"}
    assert "'81:80'" in compose.read_text()
