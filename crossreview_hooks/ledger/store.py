"""Read and write the ledger."""

import sqlite3
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct
from msgspec.json import Decoder, encode
from msgspec.structs import replace

from crossreview_hooks.change.repo import Repo
from crossreview_hooks.errors import CrossreviewError, UsageError
from crossreview_hooks.files import write_atomic
from crossreview_hooks.ledger.links import Link, stand_in_for
from crossreview_hooks.ledger.plans import PlanRecord
from crossreview_hooks.ledger.schema import DamagedError, connect, in_memory, rebuild
from crossreview_hooks.privacy.mask import mask_record, mask_text
from crossreview_hooks.records import Builder, Dismissal, Problem, Report, TrackedFinding
from crossreview_hooks.text import digest, plural

T = TypeVar("T")
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
_FILE = "ledger.sqlite"
_NOTICE_FILE = "ledger-notice"
_RECENT = 2
_SINCE = "time BETWEEN ? AND 1e11"  # a later time is a damaged one, which no calendar can show
_LINK, _REPORT, _FINDING, _DISMISSAL = Decoder(Link), Decoder(Report), Decoder(TrackedFinding), Decoder(Dismissal)
_PLAN = Decoder(PlanRecord)
_LOST_REASON = "(the reason was lost to damage in the ledger)"
# A damaged row is put where no query finds it. Deleting it would free its number, which other rows may name.
_SET_ASIDE = {
    "links": "UPDATE links SET base = NULL, start = NULL, head = NULL WHERE id = ?",
    "runs": "UPDATE runs SET time = NULL, covers = NULL WHERE id = ?",
    "findings": "UPDATE findings SET id = NULL, source = NULL WHERE id = ?",
    "plans": "UPDATE plans SET path = NULL WHERE id = ?",
    "dismissals": f"UPDATE dismissals SET body = json_object('id', id, 'reason', '{_LOST_REASON}') WHERE id = ?",
}


class RecordedRun(Struct, frozen=True):
    id: int
    time: float
    report: Report


class Ledger:
    def __init__(self, database: sqlite3.Connection, notice: str = "") -> None:
        self._db = database
        self._earlier_notice = notice
        self._is_told = False
        self._damaged: set[tuple[str, object]] = set()  # the table and id of each row that could not be decoded

    def notice_to_tell(self) -> str:
        """Of any damage that was met. Whoever asks for it must pass it on to the user."""
        self._is_told = True
        return self._notice()

    def untold_notice(self) -> str:
        if self._is_told:
            return ""
        return self._notice()

    def _notice(self) -> str:
        if not self._damaged:
            return self._earlier_notice
        lost = plural(len(self._damaged), "damaged row")
        return f"{self._earlier_notice} The ledger had {lost}, now set aside. The rest is whole.".strip()

    def leaving(self, tree: str) -> list[Link]:
        return self._links("base = ?1 OR start = ?1 ORDER BY id DESC", tree)

    def arriving(self, tree: str) -> list[Link]:
        return self._links("head = ? ORDER BY id", tree)

    def add_link(self, link: Link) -> Link:
        row = (link.base, link.start, link.head, encode(_without_secrets(replace(link, id=0))))
        cursor = self._db.execute("INSERT INTO links (base, start, head, body) VALUES (?, ?, ?, ?)", row)
        if link.thread and not link.carries:
            self._db.execute("INSERT OR IGNORE INTO threads VALUES (?)", (cursor.lastrowid,))
        return replace(link, id=cursor.lastrowid)

    def close_thread(self, link: Link) -> None:
        """A review's thread is continued once. After that it has moved on."""
        self._db.execute("DELETE FROM threads WHERE link = ?", (link.review_id,))

    def has_thread(self, link: Link) -> bool:
        return self._exists("threads WHERE link = ?", link.review_id)

    def was_shown(self, review_id: int) -> bool:
        return self._exists("shown WHERE link = ?", review_id)

    def mark_shown(self, review_ids: Iterable[int]) -> None:
        """Note that the author has seen these reviews. Most runs are replays, which then write nothing."""
        new = [(review_id,) for review_id in review_ids if not self.was_shown(review_id)]
        self._db.executemany("INSERT OR IGNORE INTO shown VALUES (?)", new)

    def add_run(self, report: Report, trees: Collection[str] = ()) -> None:
        """The report has been masked. `trees` are those of the change's commits."""
        change = report.change
        is_gap = _is_gap(report)
        was_called = report.usage.calls > 0
        row = (time.time(), report.origin, change.branch, change.base, change.head, _covers(report), was_called, is_gap)
        self._db.execute("INSERT INTO runs VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)", (*row, encode(report)))

        if _leaves_work_owed(report):
            owed = set(trees)
            if not change.revisions:  # uncommitted work, which a commit may yet have as its tree
                owed.add(change.head)
            self._db.executemany("INSERT OR IGNORE INTO owed VALUES (?)", [(tree,) for tree in owed])
        elif report.origin == "pre-push" and not report.exit_code:
            self.settle(trees)

        for finding in report.findings:
            source = None if finding.scanned else finding.source  # the scan finds a secret afresh each time
            values = (finding.id, finding.path, source, finding.blob, encode(finding))
            self._db.execute("INSERT OR REPLACE INTO findings VALUES (?, ?, ?, ?, ?)", values)

    def owed(self) -> set[str]:
        """The trees that were last seen with a blocking finding, or that were pushed without approval."""
        return {tree for (tree,) in self._db.execute("SELECT tree FROM owed")}

    def settle(self, trees: Collection[str]) -> None:
        """They are no longer owed a review."""
        self._db.executemany("DELETE FROM owed WHERE tree = ?", [(tree,) for tree in trees])

    def runs(
        self,
        *,
        limit: int = -1,
        since: float = 0,
        id: int | None = None,
        branch: str | None = None,
        origin: str | None = None,
        called: bool | None = None,
        gap: bool | None = None,
    ) -> Iterator[RecordedRun]:
        """Newest first. Each argument that is given narrows them.

        `called`: a reviewer was asked. `gap`: a push that went ahead without approval.
        """
        given = {"id": id, "branch": _as_stored(branch), "origin": origin, "called": called, "gap": gap}
        filters = {column: value for column, value in given.items() if value is not None}
        where = "".join(f" AND {column} = ?" for column in filters)
        query = f"SELECT id, time, body FROM runs WHERE {_SINCE}{where} ORDER BY id DESC LIMIT ?"
        for run_id, when, body in self._db.execute(query, (since, *filters.values(), limit)):
            report = self._decode("runs", run_id, body, _REPORT)
            if report:
                yield RecordedRun(run_id, when, report)

    def background_problems(self, branch: str | None) -> tuple[Problem, ...]:
        """Why the branch's last run left something unreviewed, if it was one that nobody watched."""
        last = next(self.runs(branch=branch, limit=1), None)
        if last and last.report.origin == "background":
            return last.report.problems
        return ()

    def background_failure(self, branch: str | None) -> Problem | None:
        """The first of those problems that was more than a review put off."""
        for problem in self.background_problems(branch):
            if problem.kind != "deferred":
                return problem
        return None

    def runs_reporting(self, finding_id: str) -> Iterator[RecordedRun]:
        """The runs whose reports hold a finding, newest first."""
        # Searching the stored reports is far quicker than decoding them all.
        for run in self._runs_where("instr(body, ?)", encode(finding_id)):
            if any(finding.id == finding_id for finding in run.report.findings):
                yield run

    def early_plan_reviews(self) -> Iterator[RecordedRun]:
        """The runs that had reviewed a plan itself when this ledger was converted, newest first."""
        for run in self._runs_where("id IN (SELECT run FROM early_plan_reviews)"):
            if run.report.subject == "plan":
                yield run

    def _runs_where(self, condition: str, *values: bytes) -> Iterator[RecordedRun]:
        query = f"SELECT id, time, body FROM runs WHERE {_SINCE} AND {condition} ORDER BY id DESC"
        for run_id, when, body in self._db.execute(query, (0, *values)):
            report = self._decode("runs", run_id, body, _REPORT)
            if report:
                yield RecordedRun(run_id, when, report)

    def runs_as(self, decoder: Decoder[T], since: float) -> Iterator[T]:
        """Each report, oldest first, for a reader that needs only a few fields."""
        for run_id, body in self._db.execute("SELECT id, body FROM runs WHERE time >= ? ORDER BY id", (since,)):
            run = self._decode("runs", run_id, body, decoder)
            if run:
                yield run

    def linked_trees(self) -> list[tuple[str, str]]:
        """The base and head of every link."""
        return self._db.execute("SELECT DISTINCT base, head FROM links WHERE head IS NOT NULL").fetchall()

    def recent_changes(self, branch: str | None) -> list[tuple[str, str]]:
        """The bases and heads of the last few changes, committed and not, reviewed on this branch or else on any."""
        query = "SELECT covers, base, head FROM runs WHERE covers IS NOT NULL {} ORDER BY id DESC LIMIT 200"
        rows = self._db.execute(query.format("AND branch IS ?"), (_as_stored(branch),)).fetchall()
        if not rows:
            rows = self._db.execute(query.format("")).fetchall()
        changes = []
        for kind in ("commits", "uncommitted"):
            of_that_kind = dict.fromkeys((base, head) for covers, base, head in rows if covers == kind)
            changes += list(of_that_kind)[:_RECENT]
        return list(dict.fromkeys(changes))

    def revisions_of(self, base: str, head: str) -> str | None:
        """The commits that the last run from this base to this head was of."""
        query = "SELECT id, body FROM runs WHERE covers = 'commits' AND base = ? AND head = ? ORDER BY id DESC LIMIT 1"
        for run_id, body in self._db.execute(query, (base, head)).fetchall():
            report = self._decode("runs", run_id, body, _REPORT)
            if report:
                return report.change.revisions
        return None

    def finding(self, finding_id: str) -> TrackedFinding | None:
        """The finding as it was last reported."""
        rows = self._db.execute("SELECT id, body FROM findings WHERE id = ?", (finding_id,))
        return next(iter(self._findings(rows)), None)

    def require_finding(self, finding_id: str) -> TrackedFinding:
        finding = self.finding(finding_id)
        if not finding:
            raise UsageError(f"no finding has the id `{finding_id}`. `crossreview status` lists the open ones.")
        return finding

    def has_findings(self) -> bool:
        """Whether a reviewer has ever raised one here."""
        return self._db.execute("SELECT 1 FROM findings WHERE source IS NOT NULL").fetchone() is not None

    def findings_where(self, wanted: Callable[[str, str, str | None], bool]) -> list[TrackedFinding]:
        """Every finding ever reported whose path, source and blob pass the test."""
        rows = self._db.execute("SELECT id, body, path, source, blob FROM findings WHERE source IS NOT NULL")
        return self._findings((id, body) for id, body, path, source, blob in rows if wanted(path, source, blob))

    def findings_on(self, blobs: Collection[str]) -> list[TrackedFinding]:
        """The reviewers' findings that were last judged on any of these file contents."""
        query = "SELECT id, body FROM findings WHERE blob IN (SELECT value FROM json_each(?)) AND source IS NOT NULL"
        return self._findings(self._db.execute(query, (encode([*blobs]).decode(),)))

    def dismiss(self, dismissal: Dismissal) -> None:
        row = (dismissal.id, time.time(), encode(dismissal))
        self._db.execute("INSERT OR REPLACE INTO dismissals VALUES (?, ?, ?)", row)

    def undo_dismissal(self, finding_id: str) -> None:
        self._db.execute("DELETE FROM dismissals WHERE id = ?", (finding_id,))
        finding = self.finding(finding_id)
        if finding and finding.state == "dismissed":
            reopened = encode(replace(finding, state="open", note=""))
            self._db.execute("UPDATE findings SET body = ? WHERE id = ?", (reopened, finding_id))

    def dismissals(self) -> dict[str, Dismissal]:
        rows = self._db.execute("SELECT id, body FROM dismissals ORDER BY time")
        return {finding_id: self._dismissal(finding_id, body) for finding_id, body in rows}

    def dismissal_times(self, since: float) -> list[tuple[float, Dismissal]]:
        """Newest first."""
        query = f"SELECT time, id, body FROM dismissals WHERE {_SINCE} ORDER BY time DESC"
        rows = self._db.execute(query, (since,))
        return [(when, self._dismissal(finding_id, body)) for when, finding_id, body in rows]

    def plans(self, path: str) -> list[PlanRecord]:
        """One for each task that this file has held, newest first."""
        rows = self._db.execute("SELECT id, body FROM plans WHERE path = ? ORDER BY rowid DESC", (digest(path),))
        records = (self._decode("plans", plan_id, body, _PLAN) for plan_id, body in rows)
        return [record for record in records if record]

    def add_plan(self, path: str, record: PlanRecord) -> None:
        """The record has been masked."""
        row = (digest(path, record.task), digest(path), encode(record))
        self._db.execute("INSERT OR REPLACE INTO plans VALUES (?, ?, ?)", row)

    def knows_builders(self) -> bool:
        return self._db.execute("SELECT 1 FROM builders").fetchone() is not None

    def builders(self, keys: Collection[str]) -> list[Builder]:
        """Newest first."""
        where = "key IN (SELECT value FROM json_each(?))"
        query = f"SELECT vendor, reviewer FROM builders WHERE {where} ORDER BY rowid DESC"
        rows = self._db.execute(query, (encode([*keys]).decode(),))
        return [Builder(str(vendor), str(reviewer)) for vendor, reviewer in dict.fromkeys(rows)]

    def add_builder(self, builder: Builder, keys: Collection[str]) -> None:
        rows = [(key, builder.vendor, builder.reviewer) for key in keys]
        self._db.executemany("INSERT OR IGNORE INTO builders VALUES (?, ?, ?)", rows)

    def set_damaged_rows_aside(self) -> None:
        for table, row_id in self._damaged:
            self._db.execute(_SET_ASIDE[table], (row_id,))

    def _links(self, where: str, tree: str) -> list[Link]:
        links = []
        for link_id, body in self._db.execute(f"SELECT id, body FROM links WHERE {where}", (tree,)):
            link = self._decode("links", link_id, body, _LINK)
            if link:
                links.append(replace(link, id=link_id))
        return links

    def _findings(self, rows: Iterable[tuple[str, bytes]]) -> list[TrackedFinding]:
        findings = (self._decode("findings", finding_id, body, _FINDING) for finding_id, body in rows)
        return [finding for finding in findings if finding]

    def _dismissal(self, finding_id: str, body: bytes) -> Dismissal:
        """A dismissal cannot be worked out again, and its id is all that it needs to hold."""
        dismissal = self._decode("dismissals", finding_id, body, _DISMISSAL)
        return dismissal or Dismissal(id=finding_id, reason=_LOST_REASON)

    def _decode(self, table: str, row_id: object, body: bytes, decoder: Decoder[T]) -> T | None:
        try:
            return decoder.decode(body)
        except (msgspec.DecodeError, TypeError, UnicodeError):
            self._damaged.add((table, row_id))
            return None

    def _exists(self, where: str, value: int) -> bool:
        return self._db.execute(f"SELECT 1 FROM {where}", (value,)).fetchone() is not None


def _without_secrets(link: Link) -> Link:
    if mask_record(link) is link:
        return link
    stand_ins = {name: stand_in_for(name) for name in link.names if mask_text(name) != name}
    return mask_record(replace(link.with_names(stand_ins), has_stand_ins=bool(stand_ins)))


def _as_stored(branch: str | None) -> str | None:
    if not branch:
        return branch
    return mask_text(branch)


def _covers(report: Report) -> str | None:
    """The kind of code that a run has a review of, if it has one."""
    if not report.links or report.subject == "plan":
        return None
    if report.change.revisions:
        return "commits"
    return "uncommitted"


def _is_gap(report: Report) -> bool:
    """Whether a push went ahead with less than a full approval."""
    if report.origin != "pre-push" or report.exit_code or not report.change.revisions:
        return False
    if report.skip_reason or report.passage in ("warned", "ahead"):
        return True
    if not report.weakened_by:
        return False
    skipped_a_file = any(file.status == "skipped" for file in report.files)
    return skipped_a_file or any(finding.state == "open" for finding in report.findings)


def _leaves_work_owed(report: Report) -> bool:
    """A weakened review may show no gap, and still have left out a gate."""
    if report.blocking and report.subject != "plan":
        return True
    is_weakened_push = report.origin == "pre-push" and not report.exit_code and bool(report.weakened_by)
    return _is_gap(report) or (is_weakened_push and bool(report.change.revisions))


def owed_trees(repo: Repo) -> set[str]:
    return with_ledger(repo.state_dir, Ledger.owed)


def has_ledger(repo: Repo) -> bool:
    return (repo.state_dir / _FILE).exists()


def without_ledger(work: Callable[[Ledger], T], notice: str) -> T:
    """Do the work on an empty ledger that is thrown away."""
    with closing(in_memory()) as database:
        return work(Ledger(database, notice))


def with_ledger(state_dir: Path, work: Callable[[Ledger], T]) -> T:
    """Do some work in one transaction. Damage to the file can show at any read, and the work then starts again."""
    path = state_dir / _FILE
    notice = _waiting_notice(state_dir)
    is_rebuilt = False
    while True:
        try:
            with closing(connect(path)) as database, database:
                ledger = Ledger(database, notice)
                result = work(ledger)
                ledger.set_damaged_rows_aside()
                untold = ledger.untold_notice()
                if notice or untold:
                    _leave_notice(state_dir, untold)
                return result
        except sqlite3.Error as error:
            is_damage = isinstance(error, DamagedError) or getattr(error, "sqlite_errorcode", 0) & 0xFF in _DAMAGE
            if is_rebuilt or not is_damage:
                raise CrossreviewError(f"cannot use the ledger {path}: {error}") from error
            kept = rebuild(path)
            is_rebuilt = True
            notice = f"The ledger was damaged ({error}). What could be read is in a new one. It is kept as {kept}."


def _waiting_notice(state_dir: Path) -> str:
    """Damage is repaired by whatever meets it first, which may have no way to tell the user."""
    with suppress(OSError):
        return (state_dir / _NOTICE_FILE).read_text(errors="replace")
    return ""


def _leave_notice(state_dir: Path, notice: str) -> None:
    path = state_dir / _NOTICE_FILE
    with suppress(OSError):
        if notice:
            write_atomic(path, notice.encode(errors="replace"))
        else:
            path.unlink()
