"""The interactive chat. Its slash commands are the ordinary commands."""

import logging
import shlex
import sys
import termios
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from itertools import chain
from typing import TYPE_CHECKING

import click

from sagekin.errors import SagekinError
from sagekin.interfaces.cli.app import SECTIONS, Call, app, complain, printable, say
from sagekin.interfaces.cli.lines import act_line, waiting_lines
from sagekin.interfaces.cli.replies import answer, deliver, resumed
from sagekin.memory.notes import Said
from sagekin.turn.replies import WAITING, Answer
from sagekin.turn.switches import Switches

if TYPE_CHECKING:
    from prompt_toolkit.buffer import Buffer

HELP = """\
/remember TEXT   keep something, without a reply
/recall QUERY    search memory
/import PATH     bring in notes or a chat export
/why             show what the last reply was given
/undo SEQ        take back an act on files
/forget SEQ      erase a record
/new             start a fresh conversation
/quit            leave (or Ctrl-D)
Any other sagekin command works too, such as /facts or /model show. Ctrl-C stops a reply.
To begin a message with a slash, type two."""
RECALLED_LINES = 200
DRAFT_SECONDS = 1.0
"""The model works on one draft for this long before it turns to a newer one."""
EMPTY = (
    "It knows nothing yet. /import PATH brings in your notes, "
    "and /init --workspace DIR gives it a folder to work in."
)
_COMMANDS = set(chain(*SECTIONS.values())) - {"chat"}
_FREE_TEXT = {"remember", "recall"}


class Chat:
    def __init__(
        self,
        call: Call,
        without: tuple[str, ...],
        new: bool,
        conversation: int | None,
        max_tokens: int,
    ) -> None:
        Switches.without(without)
        self._call = call
        self._agent = call.agent()
        self._without = without
        self._new = new
        self._conversation = conversation and self._agent.conversations.get(conversation).id
        self._max_tokens = max_tokens
        self._unsaved = ""
        self._answers: list[Answer] = []
        self._failed = False

    def run(self) -> None:
        interactive = sys.stdin.isatty()
        for line in self._typed() if interactive else sys.stdin:
            text = line.strip()
            if text in {"/quit", "/exit"}:
                break
            try:
                self._handle(text)
            except KeyboardInterrupt:
                say("\nStopped.", dim=True, err=True)
        self._call.show({"turns": self._answers})
        if self._failed and not interactive:
            raise SystemExit(1)

    def _typed(self) -> Iterator[str]:
        from prompt_toolkit import PromptSession
        from prompt_toolkit.history import InMemoryHistory

        status = self._agent.status()
        say(f"{status.name} on {status.model}. /help lists commands; Ctrl-D leaves.", dim=True)
        if not status.records:
            say(EMPTY, dim=True)
        if status.waiting or status.unknown:
            say(f"{status.waiting} waiting (/pending), {status.unknown} with no outcome (/acts).")
        try:
            deliver(self._agent)
            self._agent.warm_up()
            self._agent.prepare_in_background()
        except SagekinError as error:
            complain(error)
        except KeyboardInterrupt:
            say("\nStopped. It goes on at your first message.", dim=True, err=True)
        while True:
            # The arrow keys walk the record, so there is no history file for `forget` to miss.
            events = self._agent.log(RECALLED_LINES, kinds=[Said.KIND])
            past = [printable(event.read(Said).text) for event in events if event.body]
            session: PromptSession[str] = PromptSession(history=InMemoryHistory(past))
            unsaved, self._unsaved = self._unsaved, ""
            try:
                with self._reading_ahead(session.default_buffer):
                    line = session.prompt("\n> ", default=unsaved)
            except KeyboardInterrupt:
                continue
            except EOFError:
                return
            yield line

    @contextmanager
    def _reading_ahead(self, typed: "Buffer") -> Iterator[None]:
        """The model reads the conversation, and the records that the words so far bring up."""
        sent = threading.Event()

        def read(draft: str) -> None:
            stale = time.monotonic() + DRAFT_SECONDS
            self._agent.anticipate(
                draft,
                without=self._without,
                new=self._new,
                conversation=self._conversation,
                cancelled=lambda: (
                    sent.is_set() or (typed.text != draft and time.monotonic() > stale)
                ),
            )

        def follow() -> None:
            last = None
            while not sent.wait(0.05):
                if (draft := typed.text) != last and not draft.startswith("/"):
                    with suppress(SagekinError, OSError):  # The turn itself reports any trouble.
                        read(last := draft)

        reader = threading.Thread(target=follow, daemon=True)
        logging.disable()  # A notice would break into the line.
        reader.start()
        try:
            yield
        finally:
            sent.set()
            reader.join()
            logging.disable(logging.NOTSET)

    def _handle(self, text: str) -> None:
        name, _, rest = text.removeprefix("/").partition(" ")
        command, _, arguments = rest.partition(" ")
        if name == "sagekin" and command in _COMMANDS:  # A reply gives commands in this form.
            self._run_command(command, arguments)
        elif not text.startswith("/") or "/" in name:  # A path, or a doubled slash, is a message.
            if text:
                self._ask(text[1:] if text.startswith("//") else text)
        elif name == "new":
            self._new, self._conversation = True, None
            say("A fresh conversation. Memory stays.", dim=True, err=True)
        elif name in _COMMANDS:
            self._run_command(name, rest, is_free_text=name in _FREE_TEXT)
        elif name != "help" and any(e.name == name for e in self._agent.skills.readable().values()):
            self._ask(text)
        else:
            say(
                HELP if name == "help" else f"There is no /{name}. Try /help.",
                err=self._call.as_json,
            )

    def _ask(self, text: str) -> None:
        before = self._agent.record.size
        try:
            reply = answer(
                self._agent,
                text,
                quiet=self._call.as_json,
                without=self._without,
                new=self._new,
                conversation=self._conversation,
                max_tokens=self._max_tokens,
            )
            self._answers.append(reply)
            self._new = False
            self._settle()
        except SagekinError as error:
            if self._agent.record.size == before:
                self._unsaved = text
                error.add_note(f"This was not stored:\n{text}")
            self._failed = True
            complain(error)

    def _settle(self) -> None:
        """Put a waiting act to an owner who is there. Piped input approves nothing."""
        present = sys.stdin.isatty() and not self._agent.warden.socket
        while present and self._answers[-1].finish == WAITING:
            seq = self._answers[-1].actions[-1].seq
            if not self._approves(seq):
                break
            act = self._agent.approve(seq)
            if not (replies := resumed(self._agent, quiet=self._call.as_json)):
                say(f"{act_line(act)} {act.reason} {act.advice}".strip(), err=True)
                break
            self._answers += replies

    def _approves(self, seq: int) -> bool:
        for waiting in (each for each in self._agent.pending() if each.act.seq == seq):
            say("\n".join(["", *waiting_lines(waiting)]), err=True)
            termios.tcflush(sys.stdin, termios.TCIFLUSH)  # Keys typed ahead are not an answer.
            try:
                if click.confirm("Approve it?", default=False, err=True):
                    return True
                self._agent.deny(seq)
                say("Denied.", dim=True, err=True)
            except click.Abort:
                say(f"\nIt is still waiting: /approve {seq} or /deny {seq}.", err=True)
        return False

    def _run_command(self, name: str, rest: str, *, is_free_text: bool = False) -> None:
        try:
            arguments = ["--", rest] if is_free_text and rest else shlex.split(rest)
            with redirect_stdout(sys.stderr if self._call.as_json else sys.stdout):
                app(["--home", str(self._agent.home), name, *arguments], "", standalone_mode=False)
        except (click.ClickException, ValueError) as error:
            self._failed = True
            message = error.format_message() if isinstance(error, click.ClickException) else error
            say(f"Error: {message}", err=True)
        except click.Abort:
            say("Stopped.", dim=True, err=True)
        except SystemExit as done:
            self._failed |= bool(done.code)
