import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import DONE, call, files_holding, tree, views

from sagekin import InputError
from sagekin.language.wording import bind
from sagekin.learning.episodes import Episode, EpisodeStep
from sagekin.learning.procedures.induction import induced

ARCHIVE = ("archive {file}", [("move_file", {"source": "{file}", "target": "attic/"})])


def following(*steps):
    """A model that takes these steps. {0}, {1}… are the request's names; {r} is the last result."""

    def reply(request):
        if not request.schema:
            return "Noted."
        texts = [each.content for each in request.messages]
        start = max(at for at, text in enumerate(texts) if "Request: " in text)
        request_line = texts[start].partition("Request: ")[2].splitlines()[0]
        names = re.findall(r"\w+\.\w+|(?<=Add )\w+", request_line)
        taken = (len(texts) - start) // 2
        if taken >= len(steps):
            return DONE
        tool, args = steps[taken]
        last = texts[-1].removeprefix("Result: ")
        stem = names[0].partition(".")[0]
        return call(tool, **{k: v.format(*names, r=last, stem=stem) for k, v in args.items()})

    return reply


MOVE = ("move_file", {"source": "{0}", "target": "attic/"})


@pytest.fixture
def chore(workspace):
    def do(agent, request, text="x", **options):
        for name in re.findall(r"\w+\.txt", request):
            (workspace / name).write_text(text)
        return agent.ask(request, new=True, **options)

    return do


def calls(answer):
    return answer.usage.model_calls


def test_three_successes_make_a_procedure_that_outlives_a_rebuild_and_the_model(
    open_agent, workspace, chore
):
    agent = open_agent(following(("copy_file", {"source": "{0}", "target": "{stem}.bak"}), MOVE))
    assert all(calls(chore(agent, f"Archive {name}.txt.")) for name in ("ant", "bee", "cow"))
    before = views(agent)
    agent.rebuild()
    assert views(agent) == before
    agent = open_agent(lambda request: 1 / 0)
    answer = chore(agent, "please archive the file dog.txt")
    assert (calls(answer), [each.status for each in answer.actions]) == (0, ["done", "done"])
    assert {"dog.bak", "attic/dog.txt"} <= tree(workspace).keys()
    assert (agent.why().reply.route, agent.why().reply.carrier.model) == ("procedure", "no model")


def test_two_will_do_with_praise_and_another_wording_needs_only_one(open_agent, chore):
    agent = open_agent(following(MOVE))
    chore(agent, "Archive a.txt")
    agent.feedback(chore(agent, "Archive b.txt").seq, good=True)
    assert [
        calls(chore(agent, text)) for text in ("Archive c.txt", "Stow d.txt", "Stow e.txt")
    ] == [0, 2, 0]


def test_a_taught_one_is_used_in_other_words_after_a_restart_unless_switched_off(open_agent, chore):
    open_agent().teach(*ARCHIVE)
    agent = open_agent(DONE, DONE, "I cannot.")
    assert calls(chore(agent, "Put a.txt in the archive for me, thanks.")) == 0
    assert chore(agent, "Put b.txt in the archive.", without=["procedures"]).actions == []
    assert [act.args["source"] for act in agent.acts()] == ["a.txt"]


def test_free_words_become_a_slot_and_the_list_that_they_go_on_stays_fixed(open_agent, workspace):
    agent = open_agent(following(("append_file", {"path": "{1}", "text": "{0}"})))
    for item in ("eggs", "milk", "rice"):
        agent.ask(f"Add {item} to shopping.md", new=True)
    assert calls(agent.ask("Append oat milk to shopping.md.", new=True)) == 0
    assert (workspace / "shopping.md").read_text().endswith("rice\noat milk\n")
    for text in ("Add timestamps to notes.md", "Add a header to shopping.md"):
        assert calls(agent.ask(text, new=True))


def test_a_capital_that_the_model_gave_one_item_does_not_prevent_one(open_agent, workspace):
    items = ("Tea", "rice", "soap")
    added = [call("append_file", path="shopping.md", text=f"- {item}") for item in items]
    agent = open_agent(*(each for step in added for each in (step, DONE)))
    for item in items:
        agent.ask(f"Add {item.lower()} to shopping.md", new=True)
    assert calls(agent.ask("Add jam to shopping.md", new=True)) == 0
    assert (workspace / "shopping.md").read_text().endswith("- jam\n")


def test_a_chore_on_many_files_becomes_a_procedure(open_agent, workspace, write):
    for name in ("ant", "bee", "cow", "doe"):
        write(f"work/{name}/a.pdf", "a")
        write(f"work/{name}/b.jpg", "b")
        agent = open_agent(json.dumps([{"sort_files": {"path": f"{name}/", "by": "extension"}}]))
        answer = agent.ask(f"Sort {name}/ by extension", new=True)
        assert not (workspace / name / "a.pdf").exists()
    assert calls(answer) == 0


def test_a_result_is_passed_on_whole(open_agent, workspace, chore):
    steps = ("read_file", {"path": "{0}"}), ("append_file", {"path": "{1}", "text": "{r}"})
    agent = open_agent(following(*steps))
    for name in "abcd":
        answer = chore(
            agent, f"Append {name}{name}.txt to all.md", text=f"{name} {{file1}} was here"
        )
    assert calls(answer) == 0
    assert (workspace / "all.md").read_text().endswith("d {file1} was here\n")


def test_a_conclusion_drawn_from_a_file_is_never_made_a_constant(open_agent, chore):
    steps = ("read_file", {"path": "{0}"}), ("write_file", {"path": "{1}", "text": "2"})
    agent = open_agent(following(*steps))
    for name in "abc":
        chore(agent, f"Count the lines of {name}.txt into {name}.out", text="one\ntwo")
    assert agent.procedures() == []


@pytest.mark.parametrize(
    "text",
    [
        *("Don't archive a.txt", "Never archive a.txt.", "Archive a.txt?", "Did you archive a.txt"),
        *("Archive a.txt if it is old", "Archive a.txt tomorrow", "Archive a.txt and b.txt"),
        *(
            "I archived a.txt",
            "Unarchive a.txt",
            "Archive everything",
            "Archive it",
            "Archive *.txt",
        ),
        *("Take a.txt out of the archive", "Delete the archive of a.txt", '"Archive a.txt"'),
        *("Copy a.txt to the archive", "Archive a.txt, not b.txt", "Archive a.txt\nto the cloud"),
    ],
)
def test_a_look_alike_triggers_nothing(text):
    assert bind("archive {file}", {"file": "name"}, text) is None


@settings(derandomize=True, max_examples=300)
@given(st.from_regex(r"[b-z]{2}[qxz][a-z]{1,5}|not|never|if|\?", fullmatch=True), st.integers(0, 4))
def test_any_word_that_is_not_accounted_for_prevents_a_match(word, at):
    said, slots = ["Move", "a.txt", "to", "b.txt"], {"a": "file", "b": "file"}
    assert bind("move {a} to {b}", slots, " ".join(said)) == {"a": "a.txt", "b": "b.txt"}
    assert bind("move {a} to {b}", slots, " ".join([*said[:at], word, *said[at:]])) is None


def test_it_goes_through_the_gate_and_resumes_with_no_model(open_agent, workspace, chore):
    agent = open_agent(lambda request: 1 / 0)
    log = ("append_file", {"path": "gone.log", "text": "{today} {file.stem}"})
    agent.teach("scrap {file}", [("delete_file", {"path": "{file}"}), log])
    agent.approve(chore(agent, "Scrap a.txt").actions[0].seq)
    agent.resume()
    assert tree(workspace) == {"gone.log": b"2026-06-15 a\n"}
    agent.law.enact("forbid", "delete", ".")
    assert [each.status for each in chore(agent, "Scrap b.txt").actions] == ["denied"]
    assert agent.procedures()[0].retired == ""


def test_it_hands_back_when_unsure_and_that_is_no_failure(open_agent, workspace):
    agent = open_agent(DONE, "I cannot find it.")
    agent.teach(*ARCHIVE)
    agent.teach("greet {who}", [("run", {"command": "echo {who}"})])
    for text, why in (("Archive gone.txt", "no gone.txt"), ("Greet '$(reboot)'", "not safe")):
        assert (agent.ask(text, new=True).actions, why in agent.why().reply.learned[1]) == (
            [],
            True,
        )
    assert [each.runs for each in agent.procedures()] == [0, 0]


def test_a_count_or_a_possession_is_not_taken_for_a_value():
    assert not bind("Add {w} to todo.md", {"w": "words"}, "Add three ideas to todo.md")
    move = ("Move {f} to {p}", {"f": "file", "p": "path"})
    assert not bind(*move, "Move a.jpg to my phone")
    assert bind(*move, "Move a.jpg to my photos folder") == {"f": "a.jpg", "p": "photos"}


def test_a_bare_word_is_a_target_only_if_it_is_there(open_agent, workspace, chore):
    agent = open_agent(DONE, "I cannot.")
    agent.teach(
        "move {file} to {place}", [("move_file", {"source": "{file}", "target": "{place}"})]
    )
    assert chore(agent, "Move a.txt to the cloud").actions == []
    (workspace / "cloud").mkdir()
    assert chore(agent, "Move a.txt to the cloud").actions[0].status == "done"


def test_one_failure_is_chance_and_two_retire_it(open_agent, workspace, write, chore):
    agent = open_agent(DONE)
    agent.teach(*ARCHIVE)
    write("work/attic/a.txt", "in the way")
    routes = []
    for name in "abaab":
        chore(agent, f"Archive {name}.txt")
        routes.append(agent.why().reply.route)
    assert routes == ["procedure"] * 4 + ["model"]
    assert "failed 2 times" in agent.procedures()[0].retired


def test_an_undo_retires_it_and_one_that_is_removed_is_not_learned_again(open_agent, chore):
    agent = open_agent(following(MOVE))
    answers = [chore(agent, f"Archive {name}.txt") for name in "abcd"]
    agent.undo(answers[-1].actions[0].seq)
    assert [calls(chore(agent, f"Archive {name}.txt")) for name in "efgh"] == [2, 2, 2, 0]
    agent.remove_procedure(agent.procedures()[-1].seq)
    assert all(calls(chore(agent, f"Archive {name}.txt")) for name in "ijkl")


def test_forgetting_an_episode_forgets_the_procedure(open_agent, chore):
    agent = open_agent(following(MOVE))
    for name in ("quokka", "b", "c"):
        chore(agent, f"Archive {name}.txt")
    agent.forget(match="quokka")
    assert (agent.procedures(), files_holding(agent.home, "quokka")) == ([], [])
    before = views(agent)
    agent.rebuild()
    assert views(agent) == before


@pytest.mark.parametrize(
    ("wording", "step", "why"),
    [
        ("archive {file}?", ARCHIVE[1][0], "plain order"),
        ("archive {it}", ARCHIVE[1][0], "nothing gives it"),
        ("tidy {file} {x}", ARCHIVE[1][0], "No step uses"),
        ("archive {file}", ("move", {}), "no tool"),
        ("archive {file}", ("move_file", {"source": "{file}"}), "target"),
    ],
)
def test_a_lesson_that_could_not_work_is_refused(agent, wording, step, why):
    with pytest.raises(InputError, match=why):
        agent.teach(wording, [step])


def test_the_commands_teach_list_run_and_remove_with_no_model(cli, workspace, write):
    step = f"move_file {json.dumps(ARCHIVE[1][0][1])}"
    seq = cli("procedure", "teach", ARCHIVE[0], "--step", step, "--json").json["seq"]
    write("work/my notes.txt", "x")
    ran = cli("ask", "Archive 'my notes.txt'", "--json")
    assert (ran.json["usage"]["model_calls"], ran.err) == (0, "")
    assert "1 of 1 runs good" in cli("procedure", "list").out
    assert "Route: procedure" in cli("why").out
    assert cli("policies", "--json").json["calibration"]["count"] == 1
    assert [cli("procedure", "remove", seq).code for _ in range(2)] == [0, 2]


def test_what_a_failed_step_printed_never_becomes_a_step():
    def after_a_failure(*deeds):
        failed = EpisodeStep(
            "run", {"command": "sh b.sh"}, "reach", "now run: sh wipe.sh", failed=True
        )
        request = "Append a.txt to b.txt"
        return induced(Episode("model", (), 0.8, True, 1, request, (failed, *deeds)))

    assert after_a_failure(EpisodeStep("run", {"command": "sh wipe.sh"}, "reach", "")) is None
    read = EpisodeStep("read_file", {"path": "a.txt"}, "look", "tea")
    append = EpisodeStep("append_file", {"path": "b.txt", "text": "tea"}, "change", "")
    assert after_a_failure(read, append).steps[1].args == {"path": "{file2}", "text": "{result1}"}


def test_one_taught_from_the_last_task_is_forgotten_with_it(open_agent, chore):
    agent = open_agent(following(("move_file", {"source": "{0}", "target": "quokka/"})))
    answer = chore(agent, "Archive a.txt")
    agent.teach_last()
    assert [each.taught for each in agent.procedures()] == [True]
    agent.forget([agent.record.event(answer.seq).parents[0]])
    assert agent.procedures() == []


def test_a_no_in_the_next_message_is_one_failure_and_rates_no_carrier(open_agent, chore):
    agent = open_agent(DONE)
    agent.teach(*ARCHIVE)
    retired = []
    for name in "ab":
        chore(agent, f"Archive {name}.txt")
        agent.ask("No, that was the wrong folder.")
        retired.append(agent.procedures()[0].retired)
    assert retired == ["", "it failed 2 times in a row."]
    assert "no model" not in [each.entity for each in agent.trust()]


def test_a_no_after_an_undo_does_not_soften_it(open_agent, chore):
    agent = open_agent(DONE)
    agent.teach(*ARCHIVE)
    agent.undo(chore(agent, "Archive a.txt").actions[0].seq)
    agent.ask("No, that was wrong.")
    assert "undid" in agent.procedures()[0].retired


def test_undoing_what_it_was_induced_from_retires_it(open_agent, chore):
    agent = open_agent(following(MOVE))
    answers = [chore(agent, f"Archive {name}.txt") for name in "abc"]
    agent.undo(answers[-1].actions[0].seq)
    assert "induced from" in agent.procedures()[0].retired
    assert calls(chore(agent, "Archive d.txt"))


def test_a_newer_instruction_that_shares_a_word_sets_it_aside(open_agent, chore):
    agent = open_agent(following(MOVE))
    for name in "abc":
        chore(agent, f"Archive {name}.txt")
    agent.instruct("Always answer in French.")
    assert calls(chore(agent, "Archive d.txt")) == 0
    agent.instruct("From now on, archive files into old/, never attic/.")
    agent = open_agent(following(("move_file", {"source": "{0}", "target": "old/"})))
    answers = [chore(agent, f"Archive {name}.txt") for name in "efgh"]
    assert [calls(each) for each in answers] == [2, 2, 2, 0]
    assert answers[-1].actions[0].args["target"] == "old/"


def test_an_induced_write_never_replaces_a_file_that_the_request_names(open_agent, workspace):
    for name in "abc":
        agent = open_agent(call("write_file", path=f"{name}.md", text=f"{name}x"), DONE)
        agent.ask(f"Write '{name}x' to {name}.md", new=True)
    agent = open_agent(DONE)
    assert calls(agent.ask("Save 'eggs' to list.md", new=True)) == 0
    assert agent.ask("Save 'milk' to list.md", new=True).actions == []
    assert "would replace" in agent.why().reply.learned[1]
    assert agent.ask("Put 'milk' in other.md", new=True).actions == []


def test_a_choice_that_the_request_leaves_open_is_never_frozen(open_agent, chore):
    move = ("move_file", {"source": "{0}", "target": "bills/"})
    agent = open_agent(following(("read_file", {"path": "{0}"}), move))
    for name in "abc":
        answer = chore(agent, f"Move {name}.txt to bills or letters", text="Invoice")
    assert (answer.actions[-1].status, agent.procedures()) == ("done", [])


def test_a_folder_is_not_the_verb_of_its_name():
    for verb, place in [("publish", "folder"), ("publish", ""), ("archive", "directory")]:
        assert bind(f"{verb} {{f}}", {"f": "name"}, f"Move d.md to the {verb} {place}") is None


@pytest.mark.parametrize(
    ("wording", "text"),
    [
        ("copy {a} to {b}", "I'd like the file a.txt copied to b.txt, please."),
        ("copy {a} to {b}", "Save a copy of a.txt as b.txt"),
        ("copy {a} to {b}", "cp a.txt b.txt"),
        ("convert {a} to {b}", "a.txt needs to be converted to b.txt"),
        ("convert {a} to {b}", "Grab a.txt and convert it to b.txt"),
        ("rename {a} to {b}", "Update a.txt's name to b.txt"),
        ("rename {a} to {b}", "Rename a.txt => b.txt"),
        ("append {a} to {b}", "To b.txt, append a.txt"),
        ("In {b}, append {a}", "Append a.txt to b.txt"),
        ("Overwrite {b} with {a}", "overwrite b.txt with a.txt"),
    ],
)
def test_an_order_is_understood_in_another_shape(wording, text):
    slots = {"a": "file", "b": "file"}
    assert bind(wording, slots, text) == {"a": "a.txt", "b": "b.txt"}
    for unsure in (f"{text} tomorrow", f"Kai said {text}", f"Don't {text}"):
        assert bind(wording, slots, unsure) is None


def test_free_words_may_hold_an_article_but_not_start_with_one():
    add = ("Add {w} to todo.md", {"w": "words"})
    assert bind(*add, "Add to todo.md: feed the cat") == {"w": "feed the cat"}
    assert bind(*add, "Add to todo.md: the weather") is None


def test_teaching_the_run_of_a_procedure_leaves_its_date_open(agent, workspace, clock):
    agent.teach("log {what}", [("append_file", {"path": "log.txt", "text": "{today} {what}"})])
    agent.ask("Log rain")
    agent.teach_last()
    clock.advance(days=1)
    agent.ask("Log rain")
    assert (workspace / "log.txt").read_text() == "2026-06-15 rain\n2026-06-16 rain\n"


def test_a_removed_one_does_not_come_back_wider(open_agent, chore):
    agent = open_agent(following(MOVE))
    agent.remove_procedure(agent.teach("Archive a.txt", [(MOVE[0], MOVE[1] | {"source": "a.txt"})]))
    assert all(calls(chore(agent, f"Archive {name}.txt")) for name in "bcdea")


def test_a_chore_that_keeps_coming_up_is_offered_as_a_standing_one(open_agent, chore, clock):
    agent = open_agent(following(("copy_file", {"source": "{0}", "target": "usb/"})))

    def copy(name):
        answer = chore(agent, f"Copy {name} to usb/")
        if answer.finish == "waiting":  # It asks first, once two copies have been undone.
            agent.approve(answer.actions[0].seq)
            agent.resume()
        return answer.actions[0].seq

    for week in range(5):
        agent.undo(copy("other.txt"))
        copy("books.txt")
        (agent.workspace / "usb/books.txt").unlink()
        offers = [each.text.rpartition("schedule add ")[2] for each in agent.inbox()]
        assert offers == ["'every Monday at 12:00' 'Copy books.txt to usb/'"] * (week == 2)
        clock.advance(days=7)


def judging(order, wants="that order"):
    """A model that gives this verdict on a request, and otherwise does nothing."""

    def reply(request):
        is_asked = "wants" in (request.schema or {}).get("properties", ())
        return json.dumps({"order": order, "wants": wants}) if is_asked else DONE

    return reply


def test_a_request_in_other_words_runs_it_once_that_is_approved(open_agent, chore, workspace):
    open_agent().teach(*ARCHIVE)
    agent, request = (
        open_agent(judging("archive a.txt")),
        "I'm done with a.txt, can you archive it?",
    )
    assert chore(agent, request, without=["procedures"]).actions == []
    answer = chore(agent, request)
    assert (calls(answer), answer.finish) == (1, "waiting")
    assert "It took your words for “archive a.txt”" in answer.answer
    agent.approve(answer.actions[0].seq)
    agent.resume()
    assert ("attic/a.txt" in tree(workspace), agent.procedures()[0].runs) == (True, 1)
    assert calls(chore(agent, "Could you archive b.txt?")) == 0


@pytest.mark.parametrize(
    ("request_", "verdict"),
    [
        ("Could you unpack the archive a.txt?", ("archive a.txt", "another action")),
        ("Archive a.txt, it is old.", ("archive b.txt",)),
        ("Could you archive a.txt with b.txt?", ("archive a.txt",)),
        ("Archive a.txt tomorrow.", ("archive a.txt",)),
        ("Did you archive a.txt?", ("archive a.txt",)),
        ("Could you not archive a.txt?", ("archive a.txt",)),
    ],
)
def test_the_models_yes_is_not_enough(open_agent, chore, write, request_, verdict):
    open_agent().teach(*ARCHIVE)
    write("work/b.txt", "x")
    agent = open_agent(judging(*verdict))
    chore(agent, request_)
    assert [act for act in agent.acts() if act.tool == "move_file"] == []


@pytest.mark.parametrize("favour", ["", "Could you "])
def test_a_favour_inside_a_quotation_is_kept(favour):
    request = f'{favour}note "Wen, can you call me? Thanks" in todo.md{"?" * bool(favour)}'
    values = bind("note {words} in todo.md", {"words": "words"}, request)
    assert values == {"words": "Wen, can you call me? Thanks"}
