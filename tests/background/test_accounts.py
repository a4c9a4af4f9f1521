"""A mailbox and a calendar, on a real Dovecot and a real Radicale."""

import getpass
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from pathlib import Path

import httpx
import pytest
from imap_tools import MailBoxUnencrypted
from support import eventually, files_holding, free_port, held, told

from sagekin import InputError, SagekinError
from sagekin.background.sensors import polling

pytestmark = pytest.mark.usefixtures("real_time")
PASSWORD = "correct-horse-7"
DOVECOT = """
base_dir = {folder}/run
state_dir = {folder}/state
log_path = {folder}/log
protocols = imap
listen = 127.0.0.1
ssl = no
auth_failure_delay = 0
first_valid_uid = 1
default_login_user = {user}
default_internal_user = {user}
default_internal_group = {group}
mail_location = maildir:{folder}/mail
passdb {{
  driver = passwd-file
  args = {folder}/users
}}
userdb {{
  driver = static
  args = uid={user} gid={group} home={folder}
}}
service anvil {{
  chroot =
}}
service imap-login {{
  chroot =
  inet_listener imap {{
    port = {port}
  }}
}}
"""


@contextmanager
def running(program, *arguments, port):
    if not (found := shutil.which(program, path=f"{os.environ['PATH']}:/usr/sbin")):
        pytest.skip(f"{program} is not installed")

    def listens():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    with subprocess.Popen([found, *arguments]) as process:
        try:
            eventually(listens)
            yield
        finally:
            process.terminate()


@pytest.fixture
def dovecot():
    """It will not read mail as root, so its folder is one that another user can reach."""
    user, port = "nobody" if os.geteuid() == 0 else getpass.getuser(), free_port()
    group = subprocess.check_output(["id", "-gn", user], text=True).strip()
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as folder:
        shutil.chown(folder, user)
        Path(folder, "users").write_text(f"me@example.org:{{PLAIN}}{PASSWORD}\n")
        config = Path(folder, "dovecot.conf")
        config.write_text(DOVECOT.format(folder=folder, user=user, group=group, port=port))
        with (
            running("dovecot", "-F", "-c", config, port=port),
            MailBoxUnencrypted("127.0.0.1", port).login("me@example.org", PASSWORD) as box,
        ):
            yield f"imap://me@example.org@127.0.0.1:{port}/INBOX", box


def deliver(box, subject):
    sent = format_datetime(datetime.now(UTC))
    box.append(
        f"From: Ana <a@example.org>\r\nDate: {sent}\r\nSubject: {subject}\r\n\r\nHi".encode()
    )


def test_new_mail_is_remembered_noticed_and_left_unread(agent, dovecot, live, home, monkeypatch):
    monkeypatch.setitem(polling.POLL_SECONDS, "mailbox", 0.2)
    address, box = dovecot
    deliver(box, "Minutes")
    agent.add_mailbox(address, PASSWORD)
    assert held(agent, "speaker", "origin") == [("Ana", "peer")]
    live(agent).start()
    deliver(box, "Urgent: the cellar is flooding, a pipe has burst")
    eventually(lambda: "sensor" in {origin for (origin,) in held(agent, "origin")})
    [line] = agent.briefing().salient
    assert "flooding" in line.text and agent.record.event(line.seq).origin == "peer"
    assert agent.briefing().salient == []
    assert len(box.uids("UNSEEN")) == 2 and not files_holding(home, PASSWORD)

    [source] = agent.library()
    assert (source.kind, source.records, source.fault) == ("mailbox", 2, "")
    agent.remove_source(source.name)
    assert (agent.library(), agent.vault.scopes()) == ([], {})
    assert not files_holding(home, "flooding")


def test_a_wrong_password_is_named_and_not_kept(agent, dovecot):
    with pytest.raises(SagekinError, match="did not take the password for me@example"):
        agent.add_mailbox(dovecot[0], "wrong-password")
    assert (agent.sensors(), agent.vault.scopes()) == ({}, {})


@pytest.mark.parametrize(
    "address", ["example.org", "imaps://example.org", "imaps://me:pw@example.org", "imaps://a@b:x"]
)
def test_a_bad_address_is_refused_before_anything_is_contacted(agent, address):
    with pytest.raises(InputError, match="address"):
        agent.add_mailbox(address, PASSWORD)


def test_a_calendar_is_kept_in_step_and_its_outage_is_told(agent, write, live, cli, monkeypatch):
    monkeypatch.setitem(polling.POLL_SECONDS, "calendar", 0.2)
    port, users = free_port(), write("radicale/users", f"me:{PASSWORD}\n")
    options = [
        f"--server-hosts=127.0.0.1:{port}",
        f"--storage-filesystem-folder={users.parent}/data",
    ]
    options += ["--auth-type=htpasswd", f"--auth-htpasswd-filename={users}", "--auth-delay=0"]
    options += ["--auth-htpasswd-encryption=plain", "--config", ""]
    address, day = f"http://me@127.0.0.1:{port}/me/cal/", datetime.now(UTC) + timedelta(1)
    client = httpx.Client(
        base_url=address.replace("me@", ""), auth=("me", PASSWORD), trust_env=False
    )

    def put(hour):
        event = (
            f"BEGIN:VEVENT\nUID:1\nSUMMARY:Dentist\nDTSTART:{day:%Y%m%d}T{hour}0000Z\nEND:VEVENT"
        )
        client.put(
            "1.ics", content=f"BEGIN:VCALENDAR\nVERSION:2.0\n{event}\nEND:VCALENDAR\n"
        ).raise_for_status()

    def times():
        return [text[-5:] for text, origin in held(agent, "text", "origin") if origin == "document"]

    with running("radicale", *options, port=port), client:
        client.request("MKCALENDAR", "").raise_for_status()
        put("09")
        assert "password" in cli("sources", "add-calendar", address, stdin="wrong-password").err
        assert "1 record" in cli("sources", "add-calendar", address, stdin=PASSWORD).out
        live(agent).start()
        put("11")
        eventually(lambda: times() == ["11:00"])
    eventually(lambda: any("cannot be reached" in each for each in told(agent)))
    assert "cannot be reached" in agent.library()[0].fault and times() == ["11:00"]
