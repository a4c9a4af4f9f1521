"""Machines that lack something, as far as they can be imitated here."""

import subprocess
import sys

import pytest

from sagekin import platforms
from sagekin.actions.tools import sandbox

WITHOUT_POSIX = """
import runpy, sys
sys.modules.update(dict.fromkeys(["fcntl", "termios", "pwd", "grp"]))
runpy.run_module("sagekin", run_name="__main__")
"""


@pytest.mark.parametrize(
    ("word", "said"), [("--version", "0."), ("--help", "chat"), ("status", "WSL")]
)
def test_without_posix_it_says_what_it_is_and_what_to_do(word, said):
    ran = subprocess.run(
        [sys.executable, "-c", WITHOUT_POSIX, word], capture_output=True, text=True
    )
    assert said in ran.stdout + ran.stderr
    assert "Traceback" not in ran.stderr


def test_a_python_that_is_too_new_is_named_before_anything_is_installed(monkeypatch):
    assert platforms._obstacle() == ""
    monkeypatch.setattr(sys, "version_info", (3, 15, 0))
    assert "3.11 to 3.14" in platforms._obstacle()


def test_a_sandbox_that_apparmor_refuses_is_told_from_one_that_is_missing(write, monkeypatch):
    (program := write("bin/bwrap", "#!/bin/sh\necho 'uid map: denied' >&2; exit 1")).chmod(0o755)
    monkeypatch.setenv("PATH", str(program.parent))
    for setting, said in (("1", "apparmor-profiles"), ("0", "uid map: denied")):
        monkeypatch.setattr(sandbox, "APPARMOR", write("restricted", setting))
        assert said in sandbox.why_missing.__wrapped__()
