"""Putting things into memory, finding them, correcting them and taking them out."""

import logging
import os
import subprocess
import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from sagekin.actions.acts import PEER, Intent, Outcome
from sagekin.actions.law.rules import Repeal, SocietyLaw, unrepealed
from sagekin.actions.seals import OwnerKey
from sagekin.actions.warden.choice import WardenChoice
from sagekin.errors import InputError, ModelError
from sagekin.home.folder import FORGETTING, SCRUB_OWED, Folder
from sagekin.language.times.timestamps import DateOrder, moment
from sagekin.language.words import fold
from sagekin.learning import feedback
from sagekin.learning.skills.shelf import Added, text_in
from sagekin.learning.trust import Trust
from sagekin.memory import corrections, erasure, facts, instructions
from sagekin.memory.candidates import Filter
from sagekin.memory.consolidation import Digest
from sagekin.memory.erasure import Forgetting
from sagekin.memory.facts import OWNER, Fact
from sagekin.memory.notes import Note, checked_text, peer_named
from sagekin.memory.recall import EMBED_ON_RECALL, MAX_HITS, Hit
from sagekin.models.encoders import EmbedderChoice
from sagekin.record import Draft, Event, Origin, Record, disk
from sagekin.record.events import ORIGINS
from sagekin.turn.replies import checked_parts

if TYPE_CHECKING:
    from sagekin.memory.ingest import ImportReport

log = logging.getLogger(__name__)

EMBED_LOCK = "embed.lock"
When = str | date | datetime
Progress = Callable[[int], object]


def _beyond_the_gate(record: Record, events: Sequence[Event]) -> tuple[str, ...]:
    if not any(event.kind == Intent.KIND or event.kind == Outcome.KIND for event in events):
        return ()
    warden = ("the warden's own record",) if record.last(1, WardenChoice.KIND) else ()
    return ("the files and services that those acts read or wrote", *warden)


def _in_skills(record: Record, events: Sequence[Event], match: str | None) -> tuple[str, ...]:
    """A skill's files are outside the home, and only ever grow."""
    kinds = (Added.KIND, "skill-attempt")
    named = (event.body for kind in kinds for page in record.pages(kind) for event in page)
    folders = {msgspec.json.decode(body)["folder"] for body in named if body}
    asked = {
        msgspec.json.decode(e.body).get("folder") for e in events if e.kind == kinds[1] and e.body
    }
    return tuple(
        f"the skill in {folder}"
        for folder in sorted(folders)
        if folder in asked or (match and erasure.is_in(match, text_in(Path(folder))))
    )


class Memories(Folder):
    def remember(self, text: str, at: When | None = None, *, peer: str | None = None) -> int:
        """Keep the owner's words, or a peer's, verbatim and dated `at` or now. Gives their seq."""
        if peer is not None:
            note = Note(text=checked_text(text), speaker=peer_named(peer))
            return self.record.add(Draft(note, "peer", PEER, self._moment(at))).seq
        note = Note(text=checked_text(text), speaker=OWNER)
        with self.record.writing():
            event = self.record.add(Draft(note, "owner", time=self._moment(at)))
            instructions.adopt(self.record, event, event.read(Note).text)
        return event.seq

    def import_paths(
        self,
        *paths: str | os.PathLike[str],
        wait: bool = False,
        mine: bool = False,
        date_order: DateOrder | None = None,
        on_progress: Progress = lambda count: None,
        named: bool = True,
    ) -> "ImportReport":
        """Import files, folders and zips. `mine` vouches that the owner wrote the documents.

        A file that was `named`, and not found in a folder, is tried as text whatever its suffix.
        """
        from sagekin.memory.ingest import Ingest

        report = Ingest(
            self.record,
            self.fingerprints,
            mine=mine,
            date_order=date_order,
            on_progress=on_progress,
        ).run(map(Path, paths), named=named)
        if wait:
            self.embed()
        return report

    def embed(self, on_progress: Progress = lambda count: None) -> int:
        """Embed every note that only keywords can find so far. Returns how many."""
        return self.index.embed_backlog(on_progress)

    def embed_in_background(self) -> bool:
        """Leave a backlog too long for the next search to a process of the lowest priority."""
        if self.index.backlog() <= EMBED_ON_RECALL:
            return False
        try:
            with disk.locked(self.home / EMBED_LOCK, wait=False):
                self.index.embedder.files()  # Download here, where it is announced.
        except BlockingIOError:
            return True
        except (OSError, ModelError) as error:
            log.warning("Records are not being embedded, so only keywords find them. %s", error)
            return False
        subprocess.Popen(
            [sys.executable, "-P", "-m", "sagekin.memory.backlog", self.home],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        return True

    def use_embedder(self, spec: str) -> None:
        """Every note is embedded again. Keywords find them meanwhile."""
        self.index.choose_embedder(EmbedderChoice(spec).checked())

    def recall(
        self,
        query: str,
        k: int = 10,
        *,
        before: When | None = None,
        after: When | None = None,
        source: str | None = None,
        origin: Origin | None = None,
        speaker: str | None = None,
        deep: bool = False,
        without: Collection[str] = (),
    ) -> list[Hit]:
        """The best `k` records from `after` up to, but not at, `before`. `deep` reranks them."""
        if not 1 <= k <= MAX_HITS:
            raise InputError(f"Ask for 1 to {MAX_HITS:,} records, not {k}.")
        if origin not in {None, *ORIGINS}:
            raise InputError(f"There is no origin {origin!r}. They are {', '.join(ORIGINS)}.")
        salient = "salience" not in checked_parts(without)
        period = (self._moment(after), self._moment(before))
        only = Filter(*period, source, origin, speaker, salient=salient)
        search = self.index.search_deeply if deep else self.index.search
        return search(checked_text(query), k, only)

    def _moment(self, when: When | None) -> datetime | None:
        return None if when is None else moment(str(when), self.record.clock())

    # What was learned

    def facts(
        self, as_of: When | None = None, *, history: bool = False, about: str = ""
    ) -> list[Fact]:
        """What holds today or held on `as_of`. `history` adds what had ended by then.

        `about` keeps those that have each of its words, whole or in part.
        """
        words = fold(about).split()
        day = (self._moment(as_of) or self.record.clock()).date()
        with self.record.reading() as db:
            timelines = sorted(facts.timelines(db).items())
        return [
            fact
            for _, timeline in timelines
            for fact in timeline
            if fact.holds_during(day, day) or (history and (not as_of or fact.valid_from <= day))
            if all(word in fold(f"{fact.subject} {fact.relation} {fact.value}") for word in words)
        ]

    def correct(self, seq: int, value: str, since: When | None = None) -> int:
        """Replace a wrong fact's value. Returns the new fact's seq."""
        start = self._moment(since)
        value = " ".join(checked_text(value).split())
        with self.record.writing():
            new = corrections.correct(self.record, seq, value, start.date() if start else None)
            self._blame(seq)
        return new

    def retract(self, seq: int) -> None:
        """Withdraw a fact or a standing instruction."""
        with self.record.writing():
            corrections.retract(self.record, seq)
            self._blame(seq)

    def _blame(self, fact: int) -> None:
        """Whoever said what proved wrong loses trust."""
        sources = self.record.get(self.record.event(fact).parents[:1])
        Trust(self.record).testify(feedback.of_sources(sources, true=False), (fact,))

    def instruct(self, text: str) -> int:
        """Add a standing instruction, which every reply is asked to follow."""
        return instructions.add(self.record, checked_text(text).strip())

    def instructions(self) -> dict[int, str]:
        return instructions.in_force(self.record)

    def digests(self, count: int = 20) -> list[tuple[Hit, tuple[int, ...]]]:
        """The newest summaries of conversations, each with the seqs of its turns."""
        turns = {event.seq: event.parents for event in self.record.last(count, Digest.KIND)}
        return [(hit, turns[hit.seq]) for hit in self.index.hits(dict.fromkeys(turns, 0.0))]

    # Taking things out

    def forget(
        self, seqs: Sequence[int] = (), *, match: str | None = None, dry_run: bool = False
    ) -> Forgetting:
        """Erase these events, or all that hold `match`, and everything derived from them."""
        if not seqs and match is None:
            raise InputError("Name what to forget: numbers from `sagekin recall`, or --match TEXT.")
        matched = [] if match is None else erasure.matching(self.record, match)
        spared = self._spared()
        if needed := sorted(spared.keys() & set(seqs)):
            raise InputError(f"#{needed[0]} cannot be erased: it is {spared[needed[0]]}.")
        chosen = {*erasure.named(self.record, seqs), *matched} - spared.keys()
        with disk.explained(), self.record.reading() if dry_run else self._erasing():
            doomed = self.record.get(self.record.with_descendants(chosen))
            events = [event for event in doomed if event.body]
            erased = tuple(event.seq for event in events)
            beyond = tuple(f"#{seq}, {spared[seq]}" for seq in matched if seq in spared)
            beyond += _beyond_the_gate(self.record, events) + _in_skills(self.record, events, match)
            beyond += erasure.out_of_reach(self.record, events)
            if erased and not dry_run:
                (self.home / SCRUB_OWED).touch()
                self.record.erase(erased, erasure.fingerprints_of(events, self.fingerprints))
        return Forgetting(
            erased, tuple(seq for seq in erased if seq not in chosen), beyond, dry_run
        )

    @contextmanager
    def _erasing(self) -> Iterator[None]:
        """The write lock, and then any scrub that is owed, for this erasure or an earlier one."""
        with disk.locked(self.home / FORGETTING):
            with self.record.writing():
                yield
            self._scrub()

    def _spared(self) -> dict[int, str]:
        """Events whose loss would quietly change what the agent may do."""
        kinds = (OwnerKey.KIND, Repeal.KIND, WardenChoice.KIND)
        fixed = (event.seq for kind in kinds for page in self.record.pages(kind) for event in page)
        newest = (
            e.seq for kind in (SocietyLaw.KIND, "membership") for e in self.record.last(1, kind)
        )
        return dict.fromkeys([*fixed, *newest], "part of who governs the agent") | {
            seq: f"a rule of the law, until `sagekin law remove {seq}`"
            for seq in unrepealed(self.record)
        }

    def export(self, target: str | os.PathLike[str]) -> list[Path]:
        """Write the records and facts as JSON Lines and Markdown. Returns the files."""
        from sagekin.memory.export import export

        path = self._outside(target)
        with disk.explained():
            files = export(self.record, self.facts(history=True), path)
        self._note_copy(path)
        return files
