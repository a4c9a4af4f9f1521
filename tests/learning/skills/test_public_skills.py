"""Skills as other people publish them: with files beside SKILL.md, or for use by name only."""

from support import DONE


def sent(agent, call=-1):
    return str(agent.carrier.requests[call])


def added(agent, write, body, *fields):
    front = "\n".join(["name: refund-policy", "description: Answer about refunds.", *fields])
    return agent.skills.add(write("refund-policy/SKILL.md", f"---\n{front}\n---\n{body}").parent)


def test_the_reference_that_bears_on_a_request_is_sent_with_it(open_agent, write):
    filler = "Be kind to every customer who writes in. " * 400
    write("refund-policy/references/shoes.md", f"{filler}Shoes come back within 30 days.")
    write("refund-policy/references/kettles.md", f"{filler}Kettles come back within 90 days.")
    added(agent := open_agent("90 days."), write, "See [the rules](references/shoes.md).")
    agent.ask("By refund-policy, how long do kettles have?")
    assert ("90 days" in sent(agent), "30 days" in sent(agent)) == (True, False)


def test_only_its_own_documents_are_sent(open_agent, write):
    folder = write("refund-policy/FORMS.md", "Use form nine.").parent
    (folder / "references").mkdir()
    (folder / "references/out.md").symlink_to(write("private.md", "PRIVATE"))
    (folder / "references/cases.md").symlink_to(write("refund-policy/cases.jsonl", "PRIVATE"))
    (folder / "references/logo.png").write_bytes(b"\xff\xfe")
    added(agent := open_agent("Nine."), write, "Read FORMS.md, ../private.md and gone.md.")
    agent.ask("By refund-policy, which form is it?")
    assert ("form nine" in sent(agent), "PRIVATE" in sent(agent)) == (True, False)


def test_a_task_is_given_the_whole_paths_of_a_skills_files(open_agent, workspace, write):
    letter = write("refund-policy/assets/letter.html", "Dear")
    body = "Copy ./assets/letter.html to out/a.html. See ${CLAUDE_SKILL_DIR}/assets."
    added(agent := open_agent(DONE, DONE, DONE), write, body)
    agent.ask("Use refund-policy and write the letter to reply.html.")
    assert f"Copy {letter} to out/a.html. See {letter.parent}." in sent(agent, 0)


def test_a_manual_skill_is_loaded_only_when_it_is_called(open_agent, write):
    agent = open_agent("No.", "Yes.")
    added(agent, write, "Pay it back at once.", "disable-model-invocation: true")
    agent.ask("Answer about refunds, as refund-policy would.")
    assert "Pay it back" not in sent(agent)
    agent.ask("/refund-policy for order 12")
    assert "Pay it back" in sent(agent)
