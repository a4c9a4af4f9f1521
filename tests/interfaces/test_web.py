"""The page in a real browser, on a scripted model. `test_web_with_models.py` has real ones."""

import shutil
import threading
from pathlib import Path

from playwright.sync_api import expect
from support import DONE, call, go, press, proposing, say, sent, serving, zipped

from sagekin import Agent, Ending, ModelError, ScriptedCarrier
from sagekin.background import inbox

MARKUP = '<img src=x onerror="document.title=1"><b>bold</b>'
EXAMPLE = Path(__file__).parents[2] / "examples/skills/ticket-triage"


class Halting(ScriptedCarrier):
    """Writes a long opening, and then nothing until it is let go, or fails."""

    def __init__(self):
        super().__init__("")
        self.free, self.failure = threading.Event(), None

    def generate(self, request, on_text):
        if self.failure:
            raise self.failure
        on_text("".join(f"Line {number} of the tale.\n\n" for number in range(40)))
        while not self.free.wait(0.02):
            on_text("")
        return Ending("stop")


def fill(scope, **fields):
    for name, text in fields.items():
        scope.locator(f'[name="{name}"]').fill(text)


def test_a_newcomer_is_led_from_signing_in_to_a_cited_answer(open_agent, hosted, tab, tmp_path):
    agent = open_agent(
        f"Dr Ito is your **dentist**.\n\n|a|\n|-|\n|{MARKUP}|\n\n![x](http://a.test/)"
    )
    page = tab(f"{hosted(agent).url}/#")
    page.set_viewport_size({"width": 360, "height": 640})
    for secret, shown in (("wrong", "wrong or revoked"), (agent.tokens.issue("b", ["owner"]), "")):
        expect(page.get_by_label("Token")).to_be_focused()
        page.keyboard.type(f"{secret}\n")
        expect(page.locator("main")).to_contain_text(shown or "Welcome")
    for label, answer in (("call it", "Fern"), ("Workspace", str(tmp_path / "desk"))):
        expect(page.get_by_label(label)).to_be_focused()
        page.get_by_label(label).fill(answer)
        page.keyboard.press("Enter")
    page.get_by_role("link", name="Continue").click()
    assert (agent.profile.name, agent.workspace.name) == ("Fern", "desk")
    note = "# Teeth\n" + "".join(f"Filler {number}.\n\n" for number in range(60))
    note += f"My dentist is Dr Ito. {MARKUP}\n\nThe end.\n"
    files = {"Teeth.md": note.encode(), "bad.zip": b"PK", "all.zip": zipped({"a.txt": "Bees."})}
    page.get_by_label("Choose files").set_input_files(
        [{"name": name, "mimeType": "a/b", "buffer": data} for name, data in files.items()]
    )
    expect(page.locator(".card")).to_contain_text("bad.zip: it cannot be read")
    page.get_by_role("link", name="Start talking").click()

    say(page, "Who is my dentist?")
    expect(page.locator(".reply td")).to_have_text(MARKUP)
    expect(page.locator(".reply strong")).to_have_text("dentist")
    press(page, "Teeth.md")
    expect(page.locator(".passage[aria-current]")).to_contain_text("Dr Ito")
    expect(page.locator(".passage[aria-current]")).to_be_in_viewport()
    assert page.locator(":is(.reply, dialog) :is(img, b)").count() == 0
    page.keyboard.press("Escape")
    press(page, "Why")
    page.get_by_role("dialog").get_by_role("button", name="#").last.click()
    press(page.get_by_role("dialog").last, "Forget this passage")
    press(page.get_by_role("dialog", name="Forget for good?"), "Forget")
    expect(page.locator("body")).not_to_contain_text("Ito")
    page.keyboard.press("Escape")

    for name in (
        "today",
        "library",
        "facts",
        "timeline",
        "learned",
        "skills",
        "health",
        "settings",
    ):
        go(page, name)
        assert page.locator(".trouble").count() == 0
        assert page.evaluate("document.querySelector('main').scrollWidth") <= 360
    assert page.locator("nav > a").all_inner_texts() == ["Chat", "Today", "Library", "More"]
    go(page, "more")
    light = page.locator("body").evaluate("each => getComputedStyle(each).backgroundColor")
    press(page, "Light or dark")
    expect(page.locator("body")).not_to_have_css("background-color", light)


def test_replies_are_stopped_failed_and_retried_and_each_tab_keeps_its_own(home, visit, tab):
    with Agent.open(home, carrier=(model := Halting())) as agent:
        first = visit(agent)
        say(first, "Tell me a tale.")
        expect(first.get_by_text("Line 38")).to_be_in_viewport()
        first.locator(".scroll").hover()
        first.mouse.wheel(0, -5000)
        expect(first.locator(".said")).to_be_in_viewport()

        second = tab(f"{first.site}/#chat")
        say(second, "And a poem.")
        second.reload()
        expect(second.locator(".reply")).to_contain_text("Waiting for the model")
        press(second, "Stop")
        expect(second.locator(".reply")).to_contain_text("Your message is kept")
        expect(first.locator(".said")).to_be_in_viewport()
        press(first, "Stop")
        expect(first.locator(".reply")).to_contain_text("This reply was stopped")

        model.failure = ModelError("It is gone. Choose another with `sagekin model use`.")
        say(first, "Go on.")
        expect(first.locator(".reply .trouble")).to_have_text(
            "It is gone. Choose another with Settings."
        )
        go(second, "health")
        expect(second.locator(".fault")).to_contain_text("It is gone")
        first.reload()
        expect(first.locator(".reply").first).to_contain_text("This reply was stopped")
        model.failure = None
        model.free.set()
        press(first.locator(".turn").last, "Retry")
        expect(first.locator(".reply").last).to_contain_text("Line 39")
        expect(second.locator(".well")).to_be_visible()
        assert [each.messages for each in agent.conversations.newest()] == [2, 1]

        press(first, "Rename")
        first.get_by_label("Title").fill("Bedtime")
        first.keyboard.press("Enter")
        expect(first.locator("h1")).to_have_text("Bedtime")
        first.get_by_label("Search conversations").fill("bedtime")
        expect(first.locator(".threads li")).to_have_count(1)
        press(first, "Forget")
        press(first.get_by_role("dialog"), "Forget")
        expect(first.locator("h1")).to_have_text("New conversation")
        assert [each.title for each in agent.conversations.newest()] == ["And a poem."]


def test_an_act_is_approved_once_and_always_shows_how_it_stands(
    open_agent, workspace, write, visit
):
    file, others = write("work/a.txt", "red\n"), [write(f"work/{n}.txt", "") for n in "bc"]
    edit = call("edit_file", path="a.txt", old="red", new="blue\u202e")
    agent = open_agent(call("read_file", path="a.txt"), edit, DONE)
    agent.law.use_preset("cautious")
    page = visit(agent)
    say(page, "Change red to blue in a.txt.")
    expect(page.locator(".diff .added")).to_have_text("+blue\\u{202e}")
    expect(page).to_have_title("(1) Sagekin")
    assert "sagekin approve" not in page.locator("main").inner_text()
    for pressed, status, text in (("Approve", "done", "blue\u202e\n"), ("Undo", "undone", "red\n")):
        press(page, pressed)
        expect(page.locator(".act .tag")).to_have_text(status)
        page.reload()
        expect(page.locator(".act .tag")).to_have_text(status)
        assert (file.read_text(), page.locator(".said").count()) == (text, 1)

    for other in others:
        agent.act("delete_file", {"path": other.name})
    go(page, "today")
    expect(page.locator(".waiting")).to_have_count(2)
    box = page.get_by_role("button", name="Approve").first.bounding_box()
    page.clock.install()  # So that the second click comes soon enough, however slow this machine.
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 1)
    for _ in range(2):
        page.mouse.click(box["x"] + 9, box["y"] + 9)
        expect(page.locator(".waiting")).to_have_count(1)
    page.clock.resume()
    press(page, "Deny")
    expect(page.locator(".waiting")).to_have_count(0)
    assert [each.exists() for each in others] == [False, True]


def test_a_notice_stays_until_it_is_dismissed_and_plans_are_changed(agent, workspace, visit):
    page = visit(agent, "library")
    inbox.post(agent.record, "Reminder", f"Bins {MARKUP}")
    inbox.post(agent.record, "Trouble", "Run `sagekin approve 4` or `sagekin deny 4`.")
    expect(page).to_have_title("(2) Trouble: See Today. · Sagekin")
    go(page, "today")
    press(page, "Dismiss")
    expect(page.locator(".notice .words")).to_have_text([f"Bins {MARKUP}"])
    assert [each.title for each in agent.inbox()] == ["Reminder"]

    press(page, "Add a reminder")
    fill(page, text="Water the fern", when="at some point")
    press(page, "Save")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_be_visible()
    fill(page, when="every Friday at 16:00")
    press(page, "Save")
    press(page, "Change")
    fill(page, text="Water the palm")
    press(page, "Save")
    expect(page.locator("main")).to_contain_text("Water the palm")
    assert [(job.text, job.next.hour) for job in agent.jobs()] == [("Water the palm", 16)]
    press(page, "Cancel")
    press(page, "Add an order")
    fill(page, text="When a file lands in inbox/, tell me")
    press(page, "Save")
    expect(page.locator("main")).to_contain_text("lands in inbox")
    assert (agent.jobs(), len(agent.orders())) == ([], 1)


def test_settings_are_changed_and_another_token_sees_nothing_of_the_owners(agent, visit, tmp_path):
    page = visit(agent)
    page.get_by_label("Attach").set_input_files(
        {"name": "a.txt", "mimeType": "text/plain", "buffer": "Grüße from Zoë".encode("utf-16")}
    )
    page.locator(".chip").wait_for()
    say(page, "Summarise my secret.")
    expect(page.locator(".reply")).to_contain_text("Noted.")
    assert "Grüße from Zoë" in sent(agent)
    page.keyboard.type("A secret draft")
    go(page, "settings")
    page.get_by_label("Cautious").click()
    fill(page, target="private")
    press(page, "Add the rule")
    expect(page.locator("main")).to_contain_text(f"It may never read {agent.workspace}/private.")
    assert agent.law.show().preset == "cautious"
    with page.expect_download() as download:
        press(page, "Download a backup")
    assert Agent.restore(download.value.path(), tmp_path / "copy").id == agent.whoami().id
    page.get_by_label("What it is for").fill("Guest")
    press(page, "Make a token")
    secret = page.locator("dialog pre").inner_text()
    go(page, "more")
    press(page, "Sign out")
    page.get_by_label("Token").fill(secret)
    page.keyboard.press("Enter")
    page.locator("nav").wait_for()
    go(page, "chat")
    say(page, "Hello there.")
    expect(page.locator(".reply")).to_contain_text("Noted.")
    expect(page.locator(".threads li")).to_have_count(1)
    assert "secret" not in page.content() + page.evaluate("JSON.stringify(localStorage)")


def test_facts_skills_procedures_and_plots_are_shown_and_changed(open_agent, tmp_path, visit):
    agent = open_agent(proposing({town: [("I", "lives in", town)] for town in ("Oslo", "Lima")}))
    agent.remember("I live in Oslo.", "2020-01-01")
    agent.remember("I moved to Lima.", "2024-01-01")
    agent.dream()
    agent.ask("The boiler is new.")
    skill = agent.skills.add(shutil.copytree(EXAMPLE, tmp_path / EXAMPLE.name))
    agent.teach("archive {file}", [("move_file", {"source": "{file}", "target": "attic/"})])
    agent.suppose("The disk is full.", "df .", "100%")
    page = visit(agent, "facts")
    expect(page.locator(".past")).to_contain_text("1 Jan 2020 to 1 Jan 2024")
    press(page, "Retract")
    expect(page.locator(".values")).not_to_contain_text("Lima")
    press(page, "Undo")
    expect(page.locator(".values")).to_contain_text("Lima")
    press(page, "Correct")
    page.keyboard.type("Quito\n")
    expect(page.locator(".values")).to_contain_text("Quito")
    go(page, "skills")
    expect(page.locator(".card")).to_contain_text("5 of 1,000 verified")
    expect(page.locator(".added").first).to_be_visible()
    (skill.folder / "SKILL.md").write_text("---\nname: [\n---\n")
    expect(page.locator(".card .trouble")).to_contain_text("SKILL.md")
    go(page, "learned")
    expect(page.locator("ol")).to_have_text("Move {file} → attic/")
    press(page, "Test again")
    expect(page.locator("nav")).to_contain_text("Today1")
    press(page, "Remove")
    press(page.get_by_role("dialog"), "Remove")
    expect(page.locator("main")).to_contain_text("None yet")
    go(page, "health")
    expect(page.get_by_role("img", name="attended: 1")).to_be_visible()
    assert [each.value for each in agent.facts()] == ["Quito"]


def test_open_starts_it_signs_in_once_and_a_restart_keeps_the_draft(cli, home, tab, write):
    write("notes/Boiler.md", "The boiler is a Vaillant.")
    try:
        opened = cli("open", "--port", 0, "--json", env={"BROWSER": "true"}).json
        page = tab(opened["link"])
        page.locator(".welcome").wait_for()
        assert (opened["opened"], "ticket" in page.url) == (True, False)
        go(page, "library")
        press(page, "Watch a folder")
        fill(page, address=str(home.with_name("notes")))
        press(page, "Add")
        expect(page.locator(".list")).to_contain_text("kept in step")
        go(page, "chat")
        page.get_by_label("Message", exact=True).fill("Half a thought")
    finally:
        assert cli("serve", "--stop", "--json").json == {"stopped": True}
    expect(page.locator(".banner")).to_contain_text("not answering")
    press(page, "Send")
    expect(page.locator("form")).to_contain_text("Your message is still here")
    with serving(home, "--port", opened["url"].rpartition(":")[2]):
        expect(page.locator(".toast")).to_contain_text("restarted")
        page.reload()
        expect(page.get_by_label("Message", exact=True)).to_have_value("Half a thought")
