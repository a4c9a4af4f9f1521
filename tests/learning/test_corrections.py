"""What a correction teaches, with a scripted model and the real classifiers."""

import json

import pytest
from support import DONE, call, files_holding, sent, tree

from sagekin import InputError
from sagekin.language import expressions
from sagekin.language.languages import other_than_english
from sagekin.learning.glossary import Gloss

pytestmark = pytest.mark.usefixtures("workspace")
EXPLANATION = "No, the wall is what I call the hardware list."


def model(gloss=("wall", "the hardware list"), reworded="", chosen=None):
    """It adds rope to the list that a request names, and takes any other step that is `chosen`."""

    def reply(request):
        asked, fields = request.messages[-1].content, (request.schema or {}).get("properties", ())
        if "stands_for" in fields:
            return json.dumps(dict(zip(("expression", "stands_for"), gloss, strict=True)))
        if "request" in fields:
            return json.dumps({"request": reworded})
        if not request.schema:
            return "Noted."
        first = asked.partition("Request: ")[2].partition("\n")[0]
        if request.schema.get("type") == "array":
            if "remind" in json.dumps(request.schema):
                return json.dumps([{"remind": {"text": "boiler", "when": "Thursday"}}])
            name = "hardware" if "hardware" in first else "wall"
            return json.dumps([{"list_add": {"list": name, "items": ["rope"]}}])
        return chosen(first) if chosen and first else DONE

    return reply


@pytest.fixture
def taught(open_agent, write):
    write("work/hardware.md", "- nails\n")
    agent = open_agent(model())
    agent.undo(agent.ask("Add rope to the wall list.").actions[0].seq)
    agent.told = agent.ask(EXPLANATION)
    return agent


def read_as(agent, text, **options):
    agent.ask(text, new=True, **options)
    return agent.why().reply.read_as


def test_an_explained_expression_is_used_at_once_and_after_a_rebuild(taught, workspace):
    assert (workspace / "hardware.md").read_text() == "- nails\n- rope\n"
    assert "By “wall” you mean “the hardware list”" in taught.told.answer
    assert taught.told.usage.model_calls == 2
    taught.rebuild()
    assert read_as(taught, "put rope on the wall") == "put rope on the hardware list"
    assert read_as(taught, "put rope on the wall", without=["glossary"]) == ""
    assert read_as(taught, "Add rope to the wall list.") == "Add rope to the hardware list."
    for other in ("Remind me to paint the wall on Thursday.", "Add wall plugs to my shopping."):
        assert read_as(taught, other) == ""


def test_forgetting_the_request_that_went_wrong_spares_later_uses(taught):
    first = taught.log(kinds=["message"])[0].seq
    later = taught.ask("put rope on the wall", new=True)
    assert later.actions[0].seq not in taught.forget([first]).erased
    assert read_as(taught, "put glue on the wall") == "put glue on the hardware list"


@pytest.mark.parametrize(
    ("asked", "gloss"),
    [
        ("Remind me about the clocks on Saturday.", ("Saturday", "the 27th")),
        ("Give the scan a good name.", ("scan", "2026-02-24 Council.pdf")),
        ("Put rope on the wall.", ("wall", "the garden wall")),
        ("How warm should it be for parsnips?", ("parsnips", "nine degrees")),
    ],
)
def test_a_day_an_example_or_a_notes_name_never_stands_for_an_expression(
    open_agent, write, asked, gloss
):
    agent = open_agent(model(gloss))
    agent.import_paths(write("notes/Parsnips.md", "Sow in April."))
    agent.ask(asked)
    agent.ask("No, when I say {} I always mean {}.".format(*gloss))
    assert any("Explanation: " in each.messages[-1].content for each in agent.carrier.requests)
    assert not any(each.read(Gloss).stands_for == gloss[1] for each in agent.log(kinds=["gloss"]))


def test_a_first_try_that_still_stands_is_named(open_agent):
    agent = open_agent(model())
    act = agent.ask("Add rope to the wall list.").actions[0]
    assert f"`sagekin undo {act.seq}`" in agent.ask(EXPLANATION).answer


@pytest.mark.parametrize("words", ["No, leave that be.", "I have changed my mind, sorry."])
def test_backing_out_is_no_reason_to_try_again(open_agent, words):
    agent = open_agent(model(reworded="Add rope to the hardware list."))
    agent.undo(agent.ask("Add rope to the hardware list.").actions[0].seq)
    agent.ask(words)
    assert agent.why().reply.retried is None


def test_pasted_text_never_becomes_a_lesson(open_agent):
    agent = open_agent(model())
    agent.ask("What is this?", attached="The boiler man is coming on Thursday.")
    agent.ask("No, I meant a reminder.")
    assert (agent.learned(), agent.why().reply.retried) == ([], None)


def test_removing_a_gloss_does_not_bring_back_an_older_one(taught, open_agent):
    taught = open_agent(model(("wall", "the ironmongery list")))
    taught.ask("Add rope to the wall list.", new=True)
    taught.ask("No, the wall is what I call the ironmongery list.")
    assert len(taught.log(kinds=["gloss"])) == 2
    taught.unlearn(next(each.seq for each in taught.learned() if each.kind == "gloss"))
    assert read_as(taught, "put rope on the wall") == ""


@pytest.mark.parametrize("way", ["unlearn", "forget"])
def test_it_can_be_listed_and_taken_back(taught, home, clock, way):
    [lesson] = [each for each in taught.learned() if each.kind == "gloss"]
    clock.advance(days=8)
    assert (taught.learned(), lesson in taught.learned(9)) == ([], True)
    taught.unlearn(lesson.seq) if way == "unlearn" else taught.forget(match="what I call")
    assert read_as(taught, "put rope on the wall") == ""
    assert bool(files_holding(home, 'stands_for":"the hardware')) == (way == "unlearn")
    with pytest.raises(InputError, match="nothing that was learned"):
        taught.unlearn(1)


@pytest.mark.parametrize("gloss", [("wall", "the secret list"), ("nails", "the hardware list")])
def test_the_model_cannot_put_words_of_its_own_into_a_gloss(open_agent, gloss):
    agent = open_agent(model(gloss))
    agent.ask("Add rope to the wall list.")
    agent.ask(EXPLANATION)
    kept = [each.read(Gloss) for each in agent.log(kinds=["gloss"])]
    assert all(it.expression == "wall" and it.stands_for in EXPLANATION for it in kept)
    assert len(kept) == (gloss[0] == "wall")


def test_a_longer_meaning_is_put_plainly_and_holds_while_an_act_waits(open_agent, write, workspace):
    write("work/a.txt", "x")
    gloss, plain = ("nuke", "delete the file for good, without the archive"), "Delete a.txt"
    agent = open_agent(
        model(
            gloss,
            plain,
            lambda words: call("delete_file", path="a.txt") if words == plain else DONE,
        )
    )
    agent.ask("nuke a.txt")
    agent.ask("No, when I say nuke I always mean delete the file for good, without the archive.")
    agent.approve(agent.pending()[0].act.seq)
    agent.resume()
    assert (tree(workspace), agent.why().reply.read_as) == ({}, plain)


@pytest.mark.parametrize(
    "invented",
    [
        "Delete a.txt",
        "Rename a.txt to lower case",
        "Copy a.txt to the urns",
        "Copy the file",
        "Copy a.txt into the cellar folder, and then delete the original file",
    ],
)
def test_a_rewording_cannot_bring_in_another_change(open_agent, write, invented):
    write("work/a.txt", "x")
    agent = open_agent(model(("stow", "copy the file into the cellar folder"), invented))
    agent.ask("stow a.txt")
    agent.ask("No, when I say stow I always mean copy the file into the cellar folder.")
    assert agent.why().reply.read_as == "copy the file into the cellar folder a.txt"


def test_a_kind_that_was_meant_trains_the_classifier_and_spares_other_messages(open_agent, home):
    agent, like = open_agent(model()), "the window man is coming on Tuesday"
    others = ["My sister lives in Leeds.", "Add tea to the shopping list.", "Who is my dentist?"]
    before = [agent.preview(each, new=True).meaning.kind for each in others]
    agent.ask("the boiler man is coming on Thursday")
    assert agent.ask("No, I meant a reminder.").actions[0].tool == "remind"
    assert "remind" in agent.preview(like, new=True).offered
    assert "remind" not in agent.preview(like, new=True, without=["phrasings"]).offered
    assert [agent.preview(each, new=True).meaning.kind for each in others] == before
    agent.forget(match="boiler man")
    assert not (home / "phrasings.npz").exists()
    assert "remind" not in agent.preview(like, new=True).offered


def test_a_new_request_is_no_correction(open_agent):
    agent = open_agent(model())
    for text in ("Add rope to the wall list.", "Add glue to the wall list too.", "Thanks."):
        agent.ask(text)
    assert agent.log(kinds=["feedback"]) == agent.learned() == []


def test_it_looks_where_it_is_told_and_the_correction_is_no_evidence(agent, write):
    write("notes/Daily/monday.md", "Planted leeks, and rang the bank.")
    write("notes/Clippings/habits.md", "Why keep daily notes? What my daily notes say about me.")
    agent.import_paths(write("notes/readme.md", "Notes.").parent, wait=True)
    question = "What is in my latest jottings?"
    agent.ask(question)
    assert "leeks" not in sent(agent)
    agent.ask("No, those notes are in Daily/, look there.")
    assert "leeks" in sent(agent)
    agent.ask(question, new=True)
    assert ("leeks" in sent(agent), "look there" in sent(agent)) == (True, False)
    agent.ask(question, new=True, without=["pointers"])
    assert "leeks" not in sent(agent)


def test_a_praised_answer_favours_its_folder_for_like_questions(open_agent, write):
    for folder in ("Now", "Then"):
        write(
            f"notes/{folder}/1.md",
            "The van's tyre pressure is 3 bar." * (folder == "Now") or "Hm.",
        )
        write(f"notes/{folder}/2.md", f"The car's tyre pressure is 2 bar ({folder}).")
    agent = open_agent("The van's tyre pressure is 3 bar.")
    agent.import_paths(write("notes/readme.md", "Notes.").parent, wait=True)
    agent.feedback(agent.ask("What is the van's tyre pressure?").seq, good=True)

    def first(**options):
        best = agent.preview("What is the car's tyre pressure?", new=True, **options).evidence[0]
        return agent.document(best).source.split("/")[-2]

    assert (first(without=["pointers"]), first()) == ("Then", "Now")


def test_shorthand_is_not_taken_for_another_language_once_the_owner_is_known(agent):
    def language():
        agent.ask("park Gleitringdichtung, Auflassung", new=True)
        return "German" in str(agent.carrier.requests[-1])

    assert language()
    for number in range(6):
        agent.ask(f"This is the {number}th thing that I have to say.")
    assert not language()


@pytest.mark.parametrize(
    ("message", "plain"),
    [
        ("Ask my owls, please.", "Ask X, please."),
        ("owl inv ready", "X inv ready"),
        ("Move owls.txt to owls/ and barn-owls", "Move owls.txt to owls/ and barn-owls"),
        ("He howls.", "He howls."),
    ],
)
def test_an_expression_is_found_in_any_inflection_but_not_inside_a_name(message, plain):
    assert expressions.replaced(message, "owls", "X") == plain


def test_a_second_explanation_is_not_glossed_and_teaches_nothing_new(taught):
    taught.ask("Add rope to the wall list.", new=True)
    assert "remember this" not in taught.ask(EXPLANATION).answer
    assert len(taught.log(kinds=["gloss"])) == 1
    assert read_as(taught, "The wall is the hardware list, remember.") == ""


def test_a_rewording_is_shown_the_last_one_that_went_well(open_agent, write):
    write("work/a.txt", "x"), write("work/b.txt", "y")
    gloss, plain = ("stow", "copy the file into the cellar folder"), "Copy a.txt into cellar/."
    copy = call("copy_file", source="a.txt", target="cellar/")
    agent = open_agent(model(gloss, plain, lambda words: copy if words == plain else DONE))
    agent.ask("stow a.txt")
    agent.ask("No, when I say stow I always mean copy the file into the cellar folder.")

    def shown(**options):
        agent.carrier.requests.clear()
        agent.ask("stow b.txt", new=True, **options)
        return [each.content for each in agent.carrier.requests[0].messages[1:-1]]

    assert shown(without=["demonstrations"]) == []
    assert [json.loads(each) for each in shown()] == [{"request": plain}]


WORDY = (
    "It is dreadful of me, but I am writing a card to our choir's accompanist and her surname has "
    "quite gone. Can you supply it?"
)


@pytest.mark.parametrize(
    ("asked", "plain", "is_used"),
    [
        (WORDY, "What is the surname of the choir's accompanist?", True),
        (WORDY, "Write a card to the accompanist.", False),
        ("Who is the accompanist of our choir, the one that meets on Thursdays?", "Who?", False),
    ],
)
def test_a_wordy_question_is_put_plainly_if_need_be(open_agent, write, asked, plain, is_used):
    agent = open_agent(model(reworded=plain))
    note = write("notes/Choir.md", "Our accompanist is Ada Brack. We meet on Thursdays.")
    agent.import_paths(note, mine=True, wait=True)
    assert read_as(agent, asked) == plain * is_used
    assert "Ada Brack" in sent(agent)


def test_a_correction_of_an_answer_is_no_order(open_agent, write):
    agent = open_agent("You grew leeks in Bed 1.")
    agent.import_paths(write("notes/Bed 1.md", "I grew leeks in Bed 1."), mine=True, wait=True)
    agent.ask("What did I grow in my first bed?")
    agent.ask("No, that is wrong. It is called Bed 2 now, and I should like that bed's crop.")
    assert agent.why().reply.offered == ()


def test_a_reworded_move_waits_until_one_has_gone_well(open_agent, write):
    gloss = ("stow", "move the file into the cellar folder")

    def stow(name, words):
        plain, move = f"Move {name} into cellar/.", call("move_file", source=name, target="cellar/")
        write(f"work/{name}", "x")
        agent = open_agent(model(gloss, plain, lambda said: move if said == plain else DONE))
        return agent, agent.ask(words, new=words.startswith("stow"))

    stow("a.txt", "stow a.txt")
    agent, answer = stow("a.txt", f"No, when I say stow I always mean {gloss[1]}.")
    assert "It took your words for “Move a.txt into cellar/.”" in answer.answer
    agent.approve(answer.actions[0].seq)
    agent.resume()
    assert stow("b.txt", "stow b.txt")[1].actions[0].status == "done"
    assert stow("c.txt", "stow c.txt but not the copy")[1].actions[0].status == "pending"


def test_a_reworded_chore_that_waited_is_done_once(open_agent, write):
    write("work/bills/inv-011.pdf", ""), write("work/paid/a.txt", "")
    gloss, plain = ("stow", "move the invoice into the paid folder"), "Move invoice 011 into paid."
    move, usual = {"source": "bills/inv-011.pdf", "target": "paid/"}, model(gloss, plain)
    agent = open_agent(
        lambda it: (
            json.dumps([{"move_file": move}]) if plain in it.messages[-1].content else usual(it)
        )
    )
    agent.ask("stow invoice 011")
    agent.ask(f"No, when I say stow I always mean {gloss[1]}.")
    agent.approve(agent.pending()[0].act.seq)
    [answer] = agent.resume()
    assert answer.answer.startswith("Moved bills/inv-011.pdf")
    assert "Not done" not in answer.answer


@pytest.mark.parametrize(("hour", "is_used"), [("16:00", True), ("9:00", False)])
def test_a_rewording_must_keep_the_hour_of_a_habit(open_agent, hour, is_used):
    gloss = ("due", "a reminder one day ahead at 16:00")
    plain = f"Remind me the day before Thursday at {hour}: boiler"
    agent = open_agent(model(gloss, plain))
    agent.ask("Remind me that the boiler is due on Friday.")
    agent.ask(f"No, when I say due I always mean {gloss[1]}.")
    assert (read_as(agent, "Remind me, boiler due Thursday 9:00") == plain) == is_used


@pytest.mark.parametrize(
    ("words", "is_unlikely", "language"),
    [
        ("i dont live in Cork anymore, im in Galway", False, ""),
        ("wake me 5 45 pls early shift", False, ""),
        ("2 to park: Auflassung, Grundschuld", True, ""),
        ("Erinnere mich morgen an den Müll", True, "German"),
        ("zadzwoń do mamy", False, "Polish"),
    ],
)
def test_clipped_english_and_foreign_terms_are_english(words, is_unlikely, language):
    assert other_than_english(words, is_unlikely=is_unlikely) == language


def test_the_expression_is_the_first_that_the_explanation_shares(open_agent):
    agent = open_agent(model(("moose", "jory")))
    agent.ask("put wellies on moose's list")
    agent.ask("No, moose is what we call jory! wellies go on his list")
    schemas = (each.schema for each in agent.carrier.requests if "stands_for" in str(each.schema))
    assert next(schemas)["properties"]["expression"]["enum"] == ["moose", "habit"]
    assert read_as(agent, "Remind me at 3 to collect moose") == "Remind me at 3 to collect jory"
    assert read_as(agent, "How tall can a moose grow?") == ""


def test_a_bare_path_is_kept_with_the_sentence_that_says_what_to_do_there(open_agent):
    agent = open_agent(model(("Off the stand", "tickets/to-bill")))
    agent.ask("411 is off the stand")
    rule = "Off the stand means that the ticket moves to tickets/to-bill"
    assert f"you said: {rule}." in agent.ask(f"{rule}. Just move 0411.").answer


def test_an_explanation_does_not_stand_beside_the_note_that_it_led_to(open_agent, write):
    agent = open_agent(model(("Vicar", "Pellamy")))
    agent.import_paths(write("notes/Pellamy.md", "Our Pellamy account is PD-9026."), wait=True)
    agent.ask("When does the Vicar close?")
    agent.ask("No, the Vicar is what I call Pellamy, where our account is.")
    assert read_as(agent, "What is our account with the Vicar?")
    assert ("PD-9026" in sent(agent), "what I call" in sent(agent)) == (True, False)


OWLS = ("owls", "Tessendorf Verlag")


@pytest.fixture
def nicknamed(open_agent, write):
    agent = open_agent(model(OWLS))
    agent.import_paths(write("notes/Terms.md", "Tessendorf Verlag pays in 60 days."), wait=True)
    agent.ask("Payment terms for the owls?")
    agent.ask("No, the owls = Tessendorf Verlag. Their contact is Greta Lind.")
    return agent


def test_a_gloss_holds_in_a_message_that_is_not_recorded(nicknamed):
    best = nicknamed.preview("Payment terms for the owls?", new=True).evidence[0]
    assert nicknamed.document(best).source.endswith("Terms.md")


def test_a_fact_that_came_with_an_explanation_is_still_recalled(nicknamed):
    nicknamed.ask("Who is my contact at the owls?", new=True)
    assert "Greta Lind" in sent(nicknamed)


def test_a_nickname_that_only_qualifies_an_item_is_left(nicknamed):
    assert read_as(nicknamed, "Add owl pellets to the shopping list") == ""
    assert "Tessendorf" in read_as(nicknamed, "Remind me at 3 to ring the owls")


def test_a_short_verb_is_no_nickname(open_agent, write):
    write("work/a.txt", "x")
    agent = open_agent(model(("bin", "delete")))
    agent.ask("bin a.txt")
    agent.ask("No, when I say bin I always mean delete.")
    assert read_as(agent, "bin b.txt") == "delete b.txt"
    assert read_as(agent, "Remind me at 7 to put the bins out") == ""


def stowing(open_agent, meaning, plain, step):
    agent = open_agent(
        model(("stow", meaning), plain, lambda words: DONE if "stow" in words else step)
    )
    agent.ask("stow a.txt")
    return agent, agent.ask(f"No, when I say stow I always mean {meaning}.")


def test_a_move_waits_although_no_rewording_came_of_it(open_agent, write):
    write("work/a.txt", "x")
    move = call("move_file", source="a.txt", target="cellar/")
    _, answer = stowing(open_agent, "move the file into the cellar folder", "", move)
    assert answer.actions[0].status == "pending"


@pytest.mark.parametrize("when", ["", "At 17:00, ", "Tomorrow, "])
def test_a_rewording_that_has_lost_the_time_waits(open_agent, write, workspace, when):
    write("work/a.txt", "x")
    plain, copy = "Copy a.txt into cellar/.", call("copy_file", source="a.txt", target="cellar/")
    agent, first = stowing(open_agent, "copy the file into the cellar folder", plain, copy)
    (workspace / "cellar/a.txt").unlink()
    status = agent.ask(f"{when}stow a.txt", new=True).actions[0].status
    assert (first.actions[0].status, status) == ("done", "pending" if when else "done")


@pytest.mark.parametrize("is_given", [True, False])
def test_a_date_in_a_rewording_is_the_messages_or_else_todays(open_agent, clock, is_given):
    plain = "Rename scan1.pdf to 2026-02-24 Council.pdf."
    agent, _ = stowing(open_agent, "rename the file by its date and its sender", plain, DONE)
    words = "stow scan1.pdf, it is the Council letter" + " of 24 February 2026" * is_given
    day = "2026-02-24" if is_given else str(clock().date())
    assert read_as(agent, words) == plain.replace("2026-02-24", day)


def test_a_removed_gloss_leaves_no_warning_in_its_words(taught):
    def is_warned():
        taught.carrier.requests.clear()
        taught.ask("Add rope to the wall list.", new=True, without=["glossary"])
        return "what I call" in str(taught.carrier.requests)

    assert is_warned()
    taught.unlearn(next(each.seq for each in taught.learned() if each.kind == "gloss"))
    assert not is_warned()


def test_praise_does_not_displace_a_place_that_was_named(open_agent, write):
    write("notes/Daily/monday.md", "The gate code is 2468.")
    write("notes/Old/gate.md", "What is the gate code? The gate code is 1111.")
    agent = open_agent(lambda it: "It is 1111." if "1111" in str(it) else "It is 2468.")
    agent.import_paths(write("notes/readme.md", "Notes.").parent, wait=True)
    agent.ask("What is the gate code?")
    agent.ask("No, that is in Daily/")
    agent.feedback(agent.ask("What is the gate code?", new=True).seq, good=True)
    agent.ask("What is the gate code?", new=True)
    assert "1111" not in sent(agent)


def test_an_order_goes_with_the_explanation_whose_words_it_holds(open_agent, home):
    agent = open_agent(model(("vault", "Strongroom")))
    agent.ask("copy a.txt to the vault")
    agent.ask("No, the vault is what I call Strongroom.")
    agent.ask("When a PDF arrives in inbox/, copy it to the vault", new=True)
    assert "Strongroom" in str(agent.orders())
    agent.forget(match="what I call")
    assert not files_holding(home, "Strongroom")


def test_an_everyday_word_is_not_redefined(open_agent):
    agent = open_agent(model(("put", "move")))
    agent.ask("Mr Hart has paid, so put his invoice to bed.")
    agent.ask("When I put an invoice to bed, I always mean move it into the settled folder.")
    assert any("Explanation: " in each.messages[-1].content for each in agent.carrier.requests)
    assert read_as(agent, "Please put currants down.") == ""


@pytest.mark.parametrize("is_cancelled", [True, False])
def test_a_reminder_that_was_cancelled_is_not_said_to_stand(open_agent, is_cancelled):
    agent = open_agent(model(("Vicar", "Pellamy")))
    agent.ask("Remind me on Thursday about the Vicar's boiler.")
    if is_cancelled:
        agent.unschedule(agent.jobs()[0].seq)
    answer = agent.ask("No, the Vicar is what I call Pellamy.").answer
    assert ("remember this" in answer, "still stands" in answer) == (True, not is_cancelled)
