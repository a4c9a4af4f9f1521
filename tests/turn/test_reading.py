"""Questions that need more than one record. The clock stands at Monday 15 June 2026."""

import json
from datetime import date

import pytest
from support import sent

from sagekin import InputError
from sagekin.language.times.spans import asked_about
from sagekin.turn.budget import Budget

BOOKS = {"Dune": (9, "Herbert"), "Emma": (6, "Austen"), "Persuasion": (8, "Austen")}
LONG = "\n\n".join(
    f"## Stage {n}\n\n" + f"The kiln is held at {n}00 degrees while the glaze settles. " * 40
    for n in range(1, 10)
)


def choosing(give, *where):
    return json.dumps({"where": where, "give": give})


@pytest.fixture
def vault(agent, write):
    for name, (rating, author) in BOOKS.items():
        write(f"vault/Books/{name}.md", f"---\nrating: {rating}\nauthor: {author}\n---\nA novel.\n")
    days = {5: "Painted the fence.", 9: "Swam in the lake.", 12: "Baked rye.", 15: "Fixed a tap."}
    for day, news in days.items():
        write(f"vault/Daily/2026-06-{day:02}.md", f"{news}\n\nsteps:: {day}000\n")
    write("vault/Garden.md", "- [ ] Prune the quince\n- [x] Sow leeks\n")
    write("vault/Car.md", "- [ ] Renew the insurance\n")
    last = write("vault/Trip.md", "A last-minute change delayed it by a week.\n")
    agent.import_paths(last.parent, wait=True)
    return last.parent


@pytest.mark.parametrize(
    "asked", ["What did I do last week?", "Was habe ich letzte Woche gemacht?"]
)
def test_a_period_is_read_in_order_with_nothing_from_outside_it(agent, vault, asked):
    agent.ask(asked)
    [read] = [each.messages[-1].content for each in agent.carrier.requests if "Swam" in repr(each)]
    assert read.index("Swam") < read.index("Baked")
    assert not any(word in read for word in ("Painted", "Fixed", "last-minute"))


def test_a_question_in_another_language_is_put_into_that_of_the_notes(open_agent, vault):
    english = '{"english": "How many steps did I take on 9 June?"}'
    agent = open_agent(
        lambda request: (
            english
            if "english" in str(request.schema)
            else "Ich habe am 9. Juni 9000 Schritte gemacht."
        )
    )
    answer = agent.ask("Wie viele Schritte bin ich am 9. Juni gelaufen?")
    assert [e for e in ("9000", "How many steps", "in German") if e not in sent(agent)] == []
    assert answer.answer == "Ich habe am 9. Juni 9000 Schritte gemacht."


def test_a_list_that_is_one_notes_own_is_read_and_a_slip_still_names_a_folder(agent, vault, write):
    write("vault/Food pantry.md", "- rice\n- two cans of peas")
    for name in ("a", "b"):
        write(f"vault/assignments/{name}.md", "class:: history")
    agent.import_paths(vault)
    agent.ask("whats in my pantry")
    assert "two cans of peas" in sent(agent)
    agent.ask("list my history assigments", new=True)
    assert "Table: notes in assignments" in str(agent.carrier.requests)


def test_an_empty_period_is_said_to_be_empty_with_no_model(agent, vault):
    answer = agent.ask("What did I do in January?")
    assert answer.answer == "I have nothing in memory from January 2026."
    assert not agent.carrier.requests


def test_an_answer_says_when_it_read_only_part_of_a_period(agent, write):
    for day in range(8, 15):
        lines = (f"On day {day} I {word} " + "and went on and on " * 25 for word in "abcdefgh")
        folder = write(f"diary/2026-06-{day:02}.md", "\n\n".join(lines)).parent
    agent.import_paths(folder)
    assert "of the 56 passages" in agent.ask("What did I do last week?").answer
    assert all(f"{day} June 2026, note]" in sent(agent) for day in range(8, 15))


@pytest.mark.parametrize(
    ("asked", "text"),
    [
        ("on the 23rd", "23 May 2026"),
        ("on Tuesday", "9 June 2026"),
        ("in the last 3 days", "12 June 2026 to 15 June 2026"),
        ("from June 2 to 4", "2 June 2026 to 4 June 2026"),
        ("between 2 and 4 June", "2 June 2026 to 4 June 2026"),
        ("since May", "1 May 2026 to 15 June 2026"),
        ("on 3 May last year", "3 May 2025"),
        ("that I may regret", "None"),
        ("with the 2nd book I read", "None"),
        ("since 1 September", "1 September 2025 to 15 June 2026"),
        ("from January to March 2025", "1 January 2025 to 31 March 2025"),
        ("between Monday and Wednesday", "8 June 2026 to 10 June 2026"),
        ("in the last two weeks", "1 June 2026 to 15 June 2026"),
        ("in the past year", "15 June 2025 to 15 June 2026"),
        ("before 2025", "the time before 1 January 2025"),
        ("after 3 May", "the time after 3 May 2026"),
        ("the day before 3 May", "2 May 2026"),
    ],
)
def test_a_question_may_name_its_days_loosely(asked, text):
    assert str(asked_about(f"what did I do {asked}", date(2026, 6, 15))[0]) == text


def test_open_tasks_are_listed_by_code_and_narrowed_by_a_name(agent, vault):
    answer = agent.ask("What are my open todos?").answer
    assert "2 open tasks" in answer and "quince" in answer and "insurance" in answer
    assert "leeks" not in answer
    assert "insurance" not in agent.ask("What is still to do in the garden?", new=True).answer
    assert not agent.carrier.requests


@pytest.mark.parametrize(
    ("asked", "choice", "holds", "lacks"),
    [
        ("Which books have I got?", choosing("list"), ["3 notes", *BOOKS], []),
        ("Which is my best rated book?", choosing("highest rating"), ["is 9", "- Dune"], []),
        (
            "How many of my books are by Austen?",
            choosing("list", "author = Austen"),
            ["2 of the 3", "Emma", "Persuasion"],
            ["Dune"],
        ),
        (
            "Which of my books by Austen are rated 9?",
            choosing("list", "author = Austen", "rating = 9"),
            ["None of the 3", "2 of the 3", "Emma"],
            ["Dune"],
        ),
    ],
)
def test_code_selects_counts_and_sorts_what_the_model_chose(
    open_agent, vault, asked, choice, holds, lacks
):
    agent = open_agent(choice)
    answer = agent.ask(asked)
    assert all(word in answer.answer for word in holds), answer.answer
    assert not any(word in answer.answer for word in lacks)
    assert answer.cites and set(answer.cites) <= set(agent.preview(asked, new=True).evidence)


def test_the_table_is_found_by_its_columns_when_the_question_names_none(open_agent, vault):
    agent = open_agent(choosing("total steps"))
    assert "21000" in agent.ask("How many steps did I walk in all last week?").answer


def test_the_rows_of_a_csv_are_a_table_too(open_agent, write):
    agent = open_agent(choosing("total Amount", "Category = fuel"))
    rows = "Shop;Category;Amount\nAral;fuel;40,50\nEdeka;food;12\nShell;fuel;1.009,50\n"
    agent.import_paths(write("spending.csv", rows))
    answer = agent.ask("What does my spending on fuel come to altogether?").answer
    assert "1050" in answer and "2 rows" in answer


@pytest.mark.parametrize(
    ("amounts", "told"),
    [
        (["900", "100", "EUR 30", "Total:1030"], "is 1030, from the 3 rows"),
        (["900", "100", "30", "Summe:1030"], "is 1030, from the 3 rows"),
        (["900", "100", "30", "Misc:70"], "is 1100, from the 4 rows"),
        (["900", "100", "about ten"], "I left out 1 value"),
        (["45 min", "2 h", "1h 5m"], "is 3:50"),
        (["450 g", "2 kg"], "mixes g and kg"),
    ],
)
def test_a_total_says_what_it_left_out(open_agent, write, amounts, told):
    agent = open_agent(choosing("total Amount"))
    rows = [each.replace(":", ",") if ":" in each else f"Rent,{each}" for each in amounts]
    agent.import_paths(write("spending.csv", "\n".join(["Item,Amount", *rows])))
    assert told in agent.ask("What does my spending come to altogether?").answer


@pytest.mark.parametrize(
    ("asked", "where", "meant"),
    [
        ("last month", "finished in May 2026", "Emma"),
        ("before 2026", "finished in the time before 1 January 2026", "Dune"),
    ],
)
def test_a_period_narrows_the_date_that_the_question_names(open_agent, write, asked, where, meant):
    for name, day in {"Dune": "2025-05-09", "Emma": "2026-05-02"}.items():
        note = write(f"Books/{name}.md", f"---\ncreated: 2024-01-01\nfinished: {day}\n---\nRead.")
    agent = open_agent(choosing("list", where))
    agent.import_paths(note.parent)
    answer = agent.ask(f"Which books did I finish {asked}?").answer
    assert "1 of the 2" in answer and meant in answer


def test_a_count_follows_an_edited_note_and_has_a_stub_and_each_tag_once(open_agent, vault, write):
    agent = open_agent(choosing("count by tags"))
    write("vault/Books/Old/Kim.md", "---\ntitle: Kim\n---\n")
    for title in ("Oldname", "Solaris"):
        note = write("vault/Books/Old/S.md", f"---\ntitle: {title}\ntags: space, odd\n---\nA sea.")
        agent.import_paths(vault if title == "Oldname" else note)
    assert "- space: 1" in agent.ask("Which tags do my books have most often?").answer
    assert agent.recall("A sea", 1)[0].title == "Solaris"
    assert "5 notes" in open_agent(choosing("list")).ask("Which books have I got?", new=True).answer


def test_what_is_open_today_includes_notes_with_no_date(agent, vault):
    assert "quince" in agent.ask("Which tasks are still open today?").answer


@pytest.mark.parametrize("choice", [choosing("not in this table"), choosing("highest weight"), "?"])
def test_a_table_that_will_not_do_gives_way_to_reading(open_agent, vault, choice):
    agent = open_agent(choice, "I don't have that in memory.")
    answer = agent.ask("Which of my books is the heaviest?")
    assert answer.answer.startswith("I don't have that in memory.")
    assert answer.usage.model_calls == 2


def test_forgetting_a_property_takes_the_selections_that_saw_it(open_agent, vault):
    agent = open_agent(choosing("list", "author = Austen"))
    agent.ask("Which of my books are by Austen?")
    assert "Herbert" in sent(agent)
    agent.forget([agent.recall("Dune rating author", 1)[0].seq])
    assert not any("Herbert" in (e.body or "") for page in agent.record.pages() for e in page)


def test_a_list_that_rests_on_a_search_says_so(agent):
    for place in ("Lisbon", "Oslo", "Cork"):
        agent.remember(f"I travelled to {place}.")
    assert "may be incomplete" in agent.ask("List all the cities that I have travelled to").answer
    assert all(place in sent(agent) for place in ("Lisbon", "Oslo", "Cork"))


def test_a_named_note_is_read_whole_in_parts_that_fit(agent, write):
    agent.import_paths(write("Firing schedule.md", LONG))
    agent.ask("Summarise my firing schedule note")
    parts = [request.messages[-1].content for request in agent.carrier.requests]
    assert len(parts) > 1
    assert "".join(parts).count("glaze settles") == LONG.count("glaze settles")
    for request in agent.carrier.requests:
        size = sum(agent.carrier.count(each.content) for each in request.prefix + request.messages)
        assert size + request.max_tokens <= 4096


def test_one_section_of_a_note_can_be_asked_for(agent, write):
    agent.import_paths(write("Firing schedule.md", LONG.partition("## Stage 5")[0]))
    agent.ask("Summarise stage 3 of my firing schedule note")
    assert "300 degrees" in sent(agent) and "400 degrees" not in sent(agent)


def test_ctrl_c_gives_the_parts_that_were_read(open_agent, write):
    def interrupt(request):
        raise KeyboardInterrupt

    agent = open_agent("It starts cool.", interrupt)
    agent.import_paths(write("Firing schedule.md", LONG))
    answer = agent.ask("Summarise my firing schedule note")
    assert answer.finish == "interrupted"
    assert answer.answer.startswith("It starts cool.") and "1 of" in answer.answer


def test_a_long_pasted_text_is_read_in_parts(agent):
    agent.ask("Summarise this", attached=LONG)
    parts = [request.messages[-1].content for request in agent.carrier.requests]
    assert len(parts) > 1 and all(part.endswith("Summarise this") for part in parts)
    assert "".join(parts).count("settles") == LONG.count("settles")


def test_what_would_take_too_long_is_not_begun_and_less_is_offered(agent, write):
    agent.import_paths(write("Firing schedule.md", LONG))
    assert "hours" in agent.ask("Summarise this", attached=LONG * 220).answer
    agent.set_wait(30)
    answer = agent.ask("Summarise my firing schedule note", new=True).answer
    assert "minutes to read" in answer and "Stage 1" in answer and "model wait" in answer
    assert not agent.carrier.requests
    with pytest.raises(InputError, match="A wait is"):
        agent.set_wait(0)


def test_a_large_model_is_given_far_more(open_agent):
    agent = open_agent(context=131_072)
    for number in range(40):
        agent.remember(f"The boiler was serviced by engineer number {number}, who came by van.")
    small = len(agent.preview("Who serviced the boiler?").evidence)
    agent.use_model("ollama:large", context=131_072)
    agent.ask("Who serviced the boiler?")
    assert sent(agent).count("engineer") >= 4 * small
    assert Budget(speed=25).look_up == 170


def test_a_later_partial_remark_is_marked_as_the_latest(agent, clock):
    agent.ask("The NAS is at 192.168.10.44")
    clock.advance(hours=1)
    agent.ask("oh the NAS is on .45 now")
    agent.ask("What is the IP address of the NAS?", new=True)
    assert sent(agent).index(".44") < sent(agent).index("the latest] user: oh the NAS")


def test_what_the_owner_said_beats_a_clipping(agent, write):
    guide = "\n\n".join(f"For backups, use restic with cron. Backups tip {n}." for n in range(9))
    agent.import_paths(write("2023-04-01 backups.md", guide), wait=True)
    agent.remember("I'm switching my backups from restic to borg")
    agent.ask("what do I use for backups these days")
    assert "borg" in sent(agent)


def test_what_bears_on_a_plan_comes_up_unasked(agent, vault):
    agent.ask("My sister is allergic to cashews")
    agent.ask("making a curry for my sister, anything I should leave out?", new=True)
    assert "cashews" in sent(agent)


def test_a_follow_up_that_changes_the_subject_gets_its_own_best_record(agent, write):
    for n in range(6):
        agent.remember(f"Jellyfin runs on port 8096, as I noted for time number {n}. " * 4)
    grocy = agent.remember("grocy listens on 9283.")
    agent.ask("Which port does Jellyfin run on?")
    assert agent.preview("And grocy?").evidence[0] == grocy


@pytest.mark.parametrize(
    ("note", "asked"),
    [
        ("The spare key is under the blue flowerpot.", "Wo ist der Ersatzschlüssel?"),
        ("Der Ersatzschlüssel liegt unter dem blauen Blumentopf.", "Where is the spare key?"),
    ],
)
def test_a_question_finds_a_note_in_another_language(agent, vault, note, asked):
    seq = agent.remember(note)
    assert agent.preview(asked).evidence[0] == seq


def test_a_citation_names_its_document_and_line(cli, write):
    cli("import", write("house.md", "# House\n\nThe roof is slate.\n\nThe stopcock is blue.\n"))
    assert "house.md:5: The stopcock" in cli("recall", "stopcock", "-k", 1).out


@pytest.fixture
def meetings(agent, write):
    write("vault/People/Odile Marsh.md", "---\nphone: 555 0142\n---\n")
    write("vault/People/Bram Ost.md", "---\nphone: 555 0977\n---\n")
    booked = "I see [[Bram Ost]] at (meeting:: 2026-06-04), and [[Odile Marsh]] at (meeting:: {})."
    write("vault/Daily/2026-06-01.md", booked.format("2026-06-16 09:30"))
    last = write("vault/Daily/2026-06-02.md", "I met Odile at the harbour.\n")
    agent.import_paths(last.parents[1], wait=True)


def test_a_second_hop_reads_the_note_of_a_name_in_the_first(agent, meetings):
    agent.ask("What is the phone number of the person I met at the harbour in June?")
    assert "555 0142" in sent(agent)


def test_a_day_ahead_is_also_looked_for_in_the_notes(open_agent, meetings):
    agent = open_agent(json.dumps([{"agenda": {}}]), "You see Odile.")
    answer = agent.ask("What reminders or appointments do I have tomorrow?")
    assert [act.tool for act in answer.actions] == ["agenda"]
    assert "2026-06-16 09:30" in sent(agent)


def test_a_note_that_lists_others_narrows_their_table(open_agent, write):
    for n in (1, 2, 3):
        write(f"vault/Essays/Essay {n}.md", f"words:: {n}00\n")
    last = write("vault/Terms/Term 2.md", "essays:: [[Essay 1]], [[Essay 3]]\n")
    agent = open_agent(choosing("total words"))
    agent.import_paths(last.parents[1], wait=True)
    assert "is 400" in agent.ask("How many words have my essays of term 2 in total?").answer


def test_the_day_after_is_counted_from_the_last_question(agent, vault, write):
    agent.import_paths(write("vault/Daily/2026-06-10.md", "steps:: 4321\n"), wait=True)
    agent.ask("How many steps did I do on June 9?")
    agent.ask("and the day after?")
    assert "4321" in sent(agent)


def test_requests_do_not_bear_on_a_plan(open_agent):
    agent = open_agent("[]", "Noted.")
    agent.ask("Put milk and bread on my shopping list.")
    agent.ask("ugh long day. btw my sister is allergic to cashews")
    agent.ask("making a curry for my sister, anything I should leave out?", new=True)
    assert "cashews" in sent(agent) and "milk" not in sent(agent)


def test_a_remark_does_not_end_the_conversation(open_agent):
    agent = open_agent("A mild blue cheese.", "Sorry to hear it.", "Pears.")
    agent.ask("What is cambozola?")
    agent.ask("ugh long day. btw my sister is allergic to cashews")
    agent.ask("What goes well with that cheese?")
    assert "A mild blue cheese." in [each.content for each in agent.carrier.requests[-1].messages]


@pytest.mark.parametrize(("dish", "is_doubted"), [("lasagna", True), ("pasta", False)])
def test_a_record_that_fits_half_of_a_name_is_doubted(agent, dish, is_doubted):
    agent.remember("Pasta recipe: it needs 25 minutes in the oven.")
    agent.ask(f"How long does my {dish} recipe need in the oven?")
    assert "25 minutes" in sent(agent)
    assert (f"really about the {dish} recipe" in sent(agent)) == is_doubted


def test_neither_a_stray_property_nor_a_phone_number_can_be_compared(open_agent, write):
    agent = open_agent(choosing("earliest born"))
    for n in range(20):
        stray = "died: 2001-01-01\n" * (n == 5)
        head = f"born: {1950 + n}-03-01\nphone: 4917966283{n:02}\n{stray}"
        folder = write(f"vault/People/Person {chr(65 + n)}.md", f"---\n{head}---\nA friend.").parent
    agent.import_paths(folder.parent)
    assert "1950-03-01" in agent.ask("Who is the oldest of my people?").answer
    offered = str(agent.carrier.requests[-1].schema)
    assert "died" not in offered and "highest phone" not in offered


def test_the_column_is_found_from_another_language(open_agent, write):
    agent = open_agent(choosing("highest price"), "El más caro es Chess.")
    others = [
        "name",
        "publisher",
        "developer",
        "genre",
        "languages",
        "series",
        "engine",
        "platform",
        "mode",
        "shop",
    ]
    for name, price in {"Chess": 60, "Go": 20, "Ludo": 5}.items():
        head = "".join(f"{column}: {name} {column}\n" for column in others)
        folder = write(f"vault/Games/{name}.md", f"---\n{head}price: {price}\n---\nFun.").parent
    agent.import_paths(folder.parent)
    agent.ask("¿cuál es el juego más caro que tengo?")
    assert "highest price" in str(agent.carrier.requests[1].schema)


def test_what_every_daily_note_repeats_is_left_out_of_a_week(agent, write):
    for day, news in enumerate(["Swam.", "Baked rye.", "Met Wen.", "Sowed leeks."], 8):
        folder = write(
            f"d/2026-06-{day:02}.md", f"{news}\n\n# Habits\nwater:: {day}\nstretch:: yes\n"
        ).parent
    agent.import_paths(folder)
    assert "I left out 4 routine passages" in agent.ask("What did I do last week?").answer
    assert ("Baked rye" in sent(agent), "stretch" in sent(agent)) == (True, False)
    agent.ask("What did I do on 9 June?", new=True)
    assert sent(agent).index("stretch") < sent(agent).index("Baked rye")


def test_two_periods_each_get_their_figure(open_agent, vault):
    agent = open_agent(choosing("total steps"))
    answer = agent.ask("How many steps did I take in total last week, and the week before?").answer
    assert [line.split(",")[0][-5:] for line in answer.splitlines()] == ["21000", " 5000"]


def test_a_question_that_is_turned_to_another_day_is_asked_in_full(agent, vault):
    agent.ask("How many steps did I take on 12 June?")
    agent.ask("and on 9 June?")
    assert "how many steps did i take" in sent(agent).lower()
    assert "12000" not in repr(agent.carrier.requests[-1].messages)


def test_a_property_of_a_period_is_listed_whole_and_a_days_note_is_read_whole(agent, vault, write):
    write("vault/Daily/2026-06-10.md", "bought:: tea\nbought:: socks\n\nwake-up:: 06:40")
    write("vault/Daily/2026-06-02.md", "bought:: a lamp")
    agent.import_paths(vault)
    assert agent.ask("What did I buy last week?").answer.endswith("\n- 10 June 2026: tea; socks")
    agent.ask("What time did I get up on Wednesday?", new=True)
    assert "Wednesday 10 June" in sent(agent) and "06:40" in sent(agent)
    agent.ask("What was going on in the week of 9 June?", new=True)
    assert "Baked" in sent(agent)


@pytest.mark.parametrize(
    ("asked", "where", "give", "told"),
    [
        (
            "how many shows have I stopped watching",
            ["airing = ended", "status = stopped watching"],
            "list",
            "2 of the 3",
        ),
        (
            "which of my shows has the most episodes",
            ["episodes = 0"],
            "highest episodes",
            "episodes is 30",
        ),
        ("how many shows did I finish last week", [], "list", "1 of the 3"),
    ],
)
def test_the_models_conditions_are_held_to_the_question(
    open_agent, write, asked, where, give, told
):
    rows = [
        ("ended", "stopped watching", 10, "06-10"),
        ("running", "stopped watching", 30, "01-05"),
    ]
    for n, (airing, status, episodes, day) in enumerate([*rows, ("ended", "seen", 20, "02-01")]):
        head = f"airing: {airing}\nstatus: {status}\nepisodes: {episodes}\nfinished: 2026-{day}"
        folder = write(f"vault/shows/s{n}.md", f"---\n{head}\n---\nFine.").parent
    agent = open_agent(json.dumps({"where": where, "give": give}))
    agent.import_paths(folder.parent)
    assert told in agent.ask(asked).answer


def test_this_year_does_not_put_the_years_diary_before_the_note_on_the_subject(agent, vault, write):
    agent.import_paths(write("vault/Tomatoes.md", "My tomato variety is Amber Lantern."), wait=True)
    found = agent.preview(
        "Would you happen to recall which tomato I settled upon for this year?"
    ).evidence
    assert "Amber Lantern" in str(agent.record.event(found[0]).body)
