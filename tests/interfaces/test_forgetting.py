import os
import pty
import subprocess
import sys


def test_forgetting_at_a_terminal_lists_what_the_dry_run_does(agent, home, write):
    agent.remember("Dr Ito is my dentist.")
    agent.law.enact("forbid", "read", "Dr Ito")
    skill = write("teeth/SKILL.md", "---\nname: teeth\ndescription: Teeth.\n---\nAsk Dr Ito.")
    agent.skills.add(skill.parent)
    places = agent.forget(match="dr ito", dry_run=True).out_of_reach
    assert "law remove" in places[0] and f"the skill in {skill.parent}" in places

    ours, theirs = pty.openpty()
    os.write(ours, b"y\n")
    words = [sys.executable, "-m", "sagekin", "--home", home, "forget", "--match", "dr ito"]
    done = subprocess.run(words, stdin=theirs, capture_output=True, text=True, timeout=60)
    os.close(ours)
    os.close(theirs)
    assert "for good?" in done.stderr
    assert done.stdout.splitlines()[-len(places) :] == [f"Out of reach: {each}" for each in places]
    assert not agent.forget(match="dentist", dry_run=True).erased
