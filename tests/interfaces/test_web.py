import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright
from support import DONE, call, proposing

PAGES = ("chat", "approvals", "timeline", "facts", "skills", "learned", "vitals", "fleet")
MARKUP = '<img src=x onerror="document.title=1"><b>bold</b>'
EXAMPLE = Path(__file__).parents[2] / "examples/skills/ticket-triage"


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser, hosted):
    """Opens the page. It may load nothing from elsewhere, and throw nothing."""
    context, faults = browser.new_context(), []

    def open_(agent, signed_in=True):
        owner, page = hosted(agent), context.new_page()
        page.on("pageerror", faults.append)
        page.on("request", lambda r: r.url.startswith(owner.url) or faults.append(r.url))
        page.on("console", lambda m: "Content Security" in m.text and faults.append(m.text))
        page.goto(f"{owner.url}/{f'#token={owner.token}' * signed_in}")
        return page

    yield open_
    context.close()
    assert faults == []


def go(page, name):
    page.locator(f'nav [href="#{name}"]').click()
    page.locator(f'.{name}[aria-busy="false"]').wait_for()


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).first.click()


def test_a_newcomer_signs_in_by_keyboard_and_each_empty_page_says_what_to_do(agent, visit):
    page = visit(agent, signed_in=False)
    for secret, shown in (
        ("wrong", "wrong or revoked"),
        (agent.tokens.issue("b", ["owner"]), "mind"),
    ):
        expect(page.get_by_label("Token")).to_be_focused()
        page.keyboard.type(f"{secret}\n")
        expect(page.locator("main")).to_contain_text(shown)
    page.set_viewport_size({"width": 360, "height": 640})
    for name in PAGES:
        go(page, name)
        assert "could not be shown" not in page.locator(".empty").first.inner_text()
        assert page.evaluate("document.querySelector('main').scrollWidth") <= 360
    light = page.locator("body").evaluate("each => getComputedStyle(each).backgroundColor")
    press(page, "Light or dark")
    expect(page.locator("body")).not_to_have_css("background-color", light)


def test_a_citation_opens_explains_and_forgets_and_markup_stays_text(open_agent, visit):
    agent = open_agent(f"Your dentist is Dr Ito. {MARKUP}")
    agent.remember(f"My dentist is Dr Ito. {MARKUP}")
    page = visit(agent)
    expect(page.get_by_label("Message")).to_be_focused()
    assert "token" not in page.url
    page.keyboard.type("Who is my dentist?\n")
    expect(page.locator(".reply")).to_contain_text(MARKUP)
    press(page, "Why")
    expect(page.get_by_role("dialog")).to_contain_text("cited (match")
    page.keyboard.press("Escape")
    go(page, "timeline")
    page.get_by_label("Search").fill("onerror")
    expect(page.locator(".list li")).to_have_count(2)
    assert page.locator("main img, main b").count() == 0
    page.goto(page.url.replace("timeline", "chat"))
    page.locator(".sources button").click()
    press(page, "Forget")
    press(page.get_by_role("dialog", name="Forget for good?"), "Forget")
    expect(page.locator(".reply")).to_have_count(0)
    assert not any("Ito" in hit.text for hit in agent.recall("dentist"))


def test_an_edit_shows_its_diff_and_is_approved_and_undone(open_agent, workspace, write, visit):
    file = write("work/a.txt", "red\n")
    edit = call("edit_file", path="a.txt", old="red", new="blue\u202e")
    agent = open_agent(call("read_file", path="a.txt"), edit, DONE)
    agent.law.use_preset("cautious")
    page = visit(agent)
    agent.ask("Change red to blue in a.txt.")
    expect(page.locator(".diff .added")).to_have_text("+blue\\u{202e}")
    expect(page).to_have_title("(1) Sagekin")
    go(page, "approvals")
    press(page, "Approve")
    expect(page.locator("main")).to_contain_text("Nothing is waiting")
    assert file.read_text() == "blue\u202e\n"
    press(page, "Undo")
    expect(page.locator("main")).to_contain_text("undone")
    assert file.read_text() == "red\n"


def test_facts_skills_procedures_and_plots_are_shown_and_changed(open_agent, tmp_path, visit):
    agent = open_agent(proposing({town: [("I", "lives in", town)] for town in ("Oslo", "Lima")}))
    agent.remember("I live in Oslo.", "2020-01-01")
    agent.remember("I moved to Lima.", "2024-01-01")
    agent.dream()
    agent.ask("The boiler is new.")
    agent.skills.add(shutil.copytree(EXAMPLE, tmp_path / EXAMPLE.name))
    agent.teach("archive {file}", [("move_file", {"source": "{file}", "target": "attic/"})])
    agent.suppose("The disk is full.", "df .", "100%")
    page = visit(agent)
    go(page, "facts")
    expect(page.locator(".past")).to_contain_text("2020-01-01 to 2024-01-01")
    press(page, "Correct")
    page.keyboard.type("Quito\n")
    expect(page.locator(".values")).to_contain_text("Quito")
    go(page, "skills")
    expect(page.locator(".card")).to_contain_text("5 of 1,000 verified")
    expect(page.locator(".added").first).to_be_visible()
    go(page, "learned")
    press(page, "Test again")
    expect(page.locator("nav")).to_contain_text("Approvals1")
    press(page, "Remove")
    press(page.get_by_role("dialog"), "Remove")
    expect(page.locator("main")).to_contain_text("No procedures yet")
    go(page, "vitals")
    expect(page.get_by_role("img", name="attended: 1")).to_be_visible()
    assert [each.value for each in agent.facts()] == ["Quito"]
