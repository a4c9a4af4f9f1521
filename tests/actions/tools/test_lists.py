"""The list tools, on the owner's own files."""

import os
import random
import time

import pytest
from support import tree

from sagekin.actions.tools.lists.catalog import Catalog
from sagekin.errors import UnclearError


@pytest.fixture
def do(agent, workspace):
    def do_(verb, name, *items):
        takes_items = verb not in {"read", "clear"}
        return agent.act(
            f"list_{verb}", {"list": name} | ({"items": list(items)} if takes_items else {})
        )

    return do_


def anything(path):
    return True


@pytest.mark.parametrize(
    ("file", "head", "said"),
    [
        ("TODO.txt", "", "my to-do list"),
        ("To Do.md", "", "todo"),
        ("todo.org", "", "to-dos"),
        ("a/b/shopping-list.md", "", "Shopping"),
        ("shopping.md", "", "the shoping list"),
        ("shopping.md", "", "shopping.txt"),
        ("Einkaufsliste.md", "", "Einkauf"),
        ("Einkauf.md", "", "Einkaufsliste"),
        ("grocery_list.md", "", "groceries"),
        ("Packing for Rome.md", "", "packing list"),
        ("买菜.md", "", "买菜"),
        ("1.md", "# 🛒 Groceries\n", "groceries"),
        ("1.md", "Groceries\n=====\n", "groceries"),
        ("1.md", "---\ntitle: Groceries\n---\n", "groceries"),
        ("1.org", "#+TITLE: Groceries\n", "groceries"),
    ],
)
def test_a_list_is_found_by_what_its_owner_calls_it(do, write, file, head, said):
    write("work/other.md", "- pens\n")
    write(f"work/{file}", f"{head}- eggs\n")
    assert do("read", said).result == f"{file} has 1 open item:\n- eggs"


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("a.md", "- [x] eggs\n", "- [x] eggs\n- [ ] milk\n"),
        ("a.md", "* eggs\n  * brown\n\nBye.\n", "* eggs\n  * brown\n* milk\n\nBye.\n"),
        ("a.md", " 9) eggs\n    big\n", " 9) eggs\n    big\n 10) milk\n"),
        ("a.txt", "\ufeffeggs\r\nham", "\ufeffeggs\r\nham\r\nmilk"),
        ("a.txt", "[ ] eggs\n", "[ ] eggs\n[ ] milk\n"),
        ("a.md", "---\ntags:\n- b\n---\n", "---\ntags:\n- b\n---\n- [ ] milk\n"),
        ("a.md", "- eggs\n```\n- b\n```\n", "- eggs\n- milk\n```\n- b\n```\n"),
        ("a.md", "- [ ] b\n## Done\n- [x] c\n", "- [ ] b\n- [ ] milk\n## Done\n- [x] c\n"),
        ("a.org", "* DONE eggs\n", "* DONE eggs\n* TODO milk\n"),
        ("b.md", "# B\n## A\n- c\n\n## D\n- e\n", "# B\n## A\n- c\n- milk\n\n## D\n- e\n"),
        ("b.md", "## A\n\n## D\n* e\n", "## A\n* milk\n\n## D\n* e\n"),
        ("b.txt", "A:\neggs\n\nD:\nham\n", "A:\neggs\nmilk\n\nD:\nham\n"),
    ],
)
def test_adding_follows_the_style_of_the_list(do, write, name, before, after):
    file = write(f"work/{name}", before)
    assert do("add", "a", "milk").status == "done"
    assert file.read_bytes() == after.encode()


def test_adding_makes_no_duplicate_and_reopens_a_ticked_item(do, write):
    file = write("work/shopping.md", "- [ ] Eggs\n- [x] ham\n- [ ] oat milk\n")
    act = do("add", "shopping", "egg", "ham", "milk", "bread", "Milk")
    assert act.result == (
        "Added milk and bread to shopping.md. Reopened ham in shopping.md. "
        "shopping.md already has egg."
    )
    assert act.outcome.origin == "agent"
    assert file.read_text() == "- [ ] Eggs\n- [ ] ham\n- [ ] oat milk\n- [ ] milk\n- [ ] bread\n"


def test_a_sentence_does_not_turn_a_list_of_bare_lines_into_prose(do, write):
    write("work/todo.txt", "eggs\n")
    do("add", "todo", "Call Ana.")
    assert do("read", "todo").result == "todo.txt has 2 open items:\n- eggs\n- Call Ana"


def test_only_adding_makes_a_list(agent, do, write, workspace):
    write("work/shopping.md", "- eggs\n")
    for act in (do("read", "packing"), do("clear", "packing"), do("tick", "packing", "socks")):
        assert act.result == "There is no list called packing. You have shopping."
    act = do("add", "my packing list", "socks")
    assert act.result == "Added socks to packing.md. It is a new list."
    agent.undo(act.seq)
    do("add", "../up/there", "socks")
    assert sorted(tree(workspace)) == ["shopping.md", "up there.md"]


@pytest.mark.parametrize(
    ("said", "item"),
    [
        ("milk", "2 l oat milk"),
        ("called the plumber", "Call plumber about leak"),
        ("bought stamps", "buy stamps"),
        ("tomatos", "tomatoes"),
        ("plumbr", "Call plumber about leak"),
        ("egg", "eggs"),
    ],
)
def test_an_item_is_found_whole_and_then_in_part(do, write, said, item):
    items = [
        "2 l oat milk",
        "Call plumber about leak",
        "buy stamps",
        "tomatoes",
        "egg cups",
        "eggs",
    ]
    text = "".join(f"- [ ] {each}\n" for each in items)
    file = write("work/todo.md", text)
    act = do("tick", "todo", said)
    assert (act.result, act.outcome.origin) == (f"Ticked off {item} in todo.md.", "document")
    assert file.read_text() == text.replace(f"[ ] {item}\n", f"[x] {item}\n")


def test_ticking_removes_a_line_that_has_no_box_and_names_what_is_missing(do, write):
    file = write("work/shopping.txt", "beef\neggs")
    assert do("tick", "shopping", "eggs", "beer").result == (
        "Removed eggs from shopping.txt, which has no checkboxes. shopping.txt does not have beer."
    )
    act = do("remove", "shopping", "beer")
    assert (act.status, act.result) == ("failed", "shopping.txt does not have beer. It has beef.")
    assert file.read_text() == "beef"


def test_reading_counts_ticked_items_and_clearing_keeps_all_else(do, write):
    file = write("work/home.md", "Our home.\n## Jobs\n- [x] a\n- [ ] b\n## Films\n- c\n")
    act = do("read", "jobs")
    assert act.result == "Jobs in home.md has 1 open item (1 ticked off):\n- b"
    assert act.outcome.origin == "document"
    assert do("clear", "jobs").result == "Cleared 2 items from Jobs in home.md."
    assert file.read_text() == "Our home.\n## Jobs\n## Films\n- c\n"
    assert do("read", "jobs").result == "Jobs in home.md is empty."


def test_two_readings_are_put_to_the_owner(do, write):
    with pytest.raises(UnclearError, match="be called"):
        do("add", "", "milk")
    write("work/a/shopping.md", "- oat milk\n- soy milk\n")
    assert do("add", "the list", "ham").result == "Added ham to a/shopping.md."
    write("work/b/shopping.md", "- nails\n")
    for name in ("", "shopping"):
        with pytest.raises(UnclearError, match=r"^Which list: ./shopping.md or ./shopping.md\?$"):
            do("add", name, "milk")
    with pytest.raises(UnclearError, match=r"^Which one: oat milk or soy milk\?$"):
        do("remove", "a/shopping.md", "milk")
    with pytest.raises(UnclearError, match="What should I add"):
        do("add", "a/shopping.md", " ")


@pytest.mark.parametrize("name", ["", "groceries"])
def test_the_one_list_that_holds_an_item_is_the_one_meant(do, write, name):
    write("work/shopping.md", "- [ ] eggs\n")
    write("work/old.md", "- [x] eggs\n- [ ] nails\n")
    act = do("tick", name, "eggs")
    assert (act.result, act.outcome.origin) == ("Ticked off eggs in shopping.md.", "agent")


def test_a_list_that_the_law_keeps_back_is_neither_used_nor_named(agent, do, write, workspace):
    write("work/private/shopping.md", "- ring\n- ring box\n")
    write("work/private/gifts.md", "- red hat\n- blue hat\n")
    write("work/diary.md", "- red cap\n- blue cap\n")
    write("work/shopping.md", "- eggs\n")
    write("work/.trash/shopping.md", "- ham\n")
    (workspace / "linked.md").symlink_to(write("outside.md", "- far\n"))
    agent.law.enact("forbid", "read", "private")
    agent.law.enact("forbid", "read", "diary.md")
    for name in ("", "shopping"):
        assert do("read", name).result == "shopping.md has 1 open item:\n- eggs"
    assert do("tick", "gifts", "hat").result == "There is no list called gifts. You have shopping."
    for act in (do("tick", "diary", "cap"), do("add", "diary", "a"), do("read", "linked")):
        assert act.status == "denied"


def test_a_change_that_must_be_approved_shows_its_diff(agent, do, write):
    file = write("work/shopping.md", "- eggs\n")
    agent.law.enact("ask", "write", "shopping.md")
    act = do("add", "shopping", "milk")
    assert agent.pending()[0].preview.endswith(" - eggs\n+- milk")
    assert (agent.approve(act.seq).status, file.read_text()) == ("done", "- eggs\n- milk\n")


def test_each_known_name_means_one_list_and_the_newest_comes_first(do, write, workspace):
    prose = "This is a whole sentence of prose.\n" * 5
    notes = {
        "essay.md": prose,
        "shopping.md": "# Shopping\n- i6\n",
        "old/shopping.md": "- i5\n",
        "shopping list.txt": "i4\n",
        "home.md": f"{prose}## Shopping\n- i1\n## Jobs\n- i2\n## Jobs\n- i3\n",
    }
    for age, (name, text) in enumerate(notes.items()):
        os.utime(write(f"work/{name}", text), (age, age))
    names = Catalog(workspace, anything).names()
    assert names == [
        *("home: Shopping", "home: Jobs", "home: Jobs (2)"),
        *("shopping list", "old/shopping.md", "shopping.md"),
    ]
    for number, name in enumerate(names, 1):
        assert do("read", name).result.endswith(f"item:\n- i{number}")
    assert Catalog(workspace, lambda path: path.parent.name == "old").names() == ["shopping"]


def test_a_large_vault_is_only_glanced_at(do, write, workspace):
    os.utime(write("work/shopping.md", "- eggs\n"), (0, 0))
    for number in range(3000):
        write(f"work/{number % 30}/note {number}.md", "This is a whole sentence.\n" * 20)
    asked, start = [], time.process_time()
    assert Catalog(workspace, lambda path: not asked.append(path)).names() == ["shopping"]
    assert time.process_time() - start < 0.5
    assert len(asked) < 100


def test_no_other_line_changes_and_undo_gives_back_the_same_bytes(agent, do, write):
    chance = random.Random(1)
    others = ["", "  ", "Some prose here.", "- other", "\t- [x] deep", "```\n# Jobs\n```", "é\x0c"]
    for _ in range(40):
        bullet = chance.choice(["- [ ] ", "- ", "* ", "1. ", "", "  + [ ] "])
        lines = chance.choice([[], ["---", "tags:", "- a", "---"]])
        lines += ["## Before", *chance.choices(others, k=3), "## Jobs"]
        lines += [bullet + item for item in chance.sample(["oak", "elm", "fir"], 2)]
        lines += chance.choice([[], ["", "## After", *chance.choices(others, k=3), "End."]])
        text = chance.choice(["", "\ufeff"]) + "\n".join(lines) + chance.choice(["", "\n"])
        before = text.replace("\n", chance.choice(["\n", "\r\n"])).encode()
        file = write("work/home.md", before)
        added = do("add", "jobs", "milk")
        after = file.read_bytes()
        assert after.count(b"milk") == 1
        assert [x for x in after.splitlines() if b"milk" not in x] == before.splitlines()
        ticked = do("tick", "jobs", "milk")
        assert file.read_bytes() in {before, after.replace(b"[ ] milk", b"[x] milk")}
        agent.undo(ticked.seq)
        removed = do("remove", "jobs", "milk")
        assert file.read_bytes() == before
        agent.undo(removed.seq)
        agent.undo(added.seq)
        assert file.read_bytes() == before


@pytest.mark.parametrize(
    ("file", "text", "said"),
    [
        ("groceries.md", "- tea\n", "shopping list"),
        ("Lidl.md", "- tea\n", "lista de la compra"),
        ("tasks.md", "- tea\n", "my to-do list"),
        ("x.txt", "Books to read\n\ntea\nink\n", "reading list"),
        ("x.md", "# Gift ideas\n\nMum\n- tea\n\nDad\n- ink\n", "present ideas"),
        ("songs.md", "- tea\n", "music"),
    ],
)
def test_a_list_is_found_by_another_name_for_it(do, write, file, text, said):
    other, meant = write("work/films.md", "- Alien\n"), write(f"work/{file}", text)
    do("add", said, "honey")
    assert ("honey" in meant.read_text(), other.read_text()) == (True, "- Alien\n")


def test_a_list_of_another_purpose_is_not_taken_for_it(do, write, workspace):
    write("work/groceries.md", "- tea\n")
    do("add", "packing list", "socks")
    assert "socks" in (workspace / "packing.md").read_text()


@pytest.mark.parametrize(
    ("item", "said", "fits"),
    [
        ("submit gas meter reading", "sent the meter reading", True),
        ("pagare bolletta luce", "la bolletta", True),
        ("call bank", "call mum", False),
        ("almond milk", "oat milk", False),
    ],
)
def test_an_item_is_found_by_most_of_its_words(do, write, item, said, fits):
    file = write("work/todo.md", f"- [ ] {item}\n")
    do("tick", "todo", said)
    assert ("[x]" in file.read_text()) == fits
