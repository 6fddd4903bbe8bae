"""The ledger's file: its format, opening it, and saving what can be saved of a damaged one."""

import os
import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path

from crossreview_hooks.errors import CrossreviewError
from crossreview_hooks.system.locks import lock

# One script for each format version. A release only ever appends to this list.
MIGRATIONS = (
    """
    CREATE TABLE links (id INTEGER PRIMARY KEY, base TEXT, start TEXT, head TEXT, body BLOB);
    CREATE INDEX links_by_base ON links (base);
    CREATE INDEX links_by_start ON links (start);
    CREATE INDEX links_by_head ON links (head);
    CREATE TABLE runs (
        id INTEGER PRIMARY KEY, time REAL, origin TEXT, branch TEXT, base TEXT, head TEXT,
        covers TEXT, called INTEGER, gap INTEGER, body BLOB
    );
    CREATE INDEX runs_by_branch ON runs (branch);
    CREATE INDEX runs_by_origin ON runs (origin);
    CREATE INDEX runs_that_called ON runs (called);
    CREATE INDEX runs_with_gaps ON runs (gap);
    CREATE TABLE findings (id TEXT PRIMARY KEY, path TEXT, source TEXT, blob TEXT, body BLOB);
    CREATE INDEX findings_by_blob ON findings (blob);
    CREATE TABLE dismissals (id TEXT PRIMARY KEY, time REAL, body BLOB);
    CREATE TABLE shown (link INTEGER PRIMARY KEY);
    CREATE TABLE threads (link INTEGER PRIMARY KEY);
    """,
    """
    CREATE TABLE owed (tree TEXT PRIMARY KEY);
    INSERT OR IGNORE INTO owed SELECT head FROM runs WHERE gap OR instr(body, CAST('"blocking":true' AS BLOB));
    UPDATE runs SET body = CAST(replace(replace(CAST(body AS TEXT),
        '"reason":"raised unasked"', '"reason":"raised unasked","status_without_findings":"skipped"'),
        '"reason":"found by the secret scan"', '"reason":"found by the secret scan","status_without_findings":"skipped"'
    ) AS BLOB) WHERE called AND instr(body, CAST('"status":"findings"' AS BLOB));
    """,
    """
    CREATE TABLE plans (id TEXT PRIMARY KEY, path TEXT, body BLOB);
    CREATE TABLE builders (key TEXT, vendor TEXT, reviewer TEXT, PRIMARY KEY (key, vendor, reviewer));
    """,
    """
    CREATE TABLE early_plan_reviews (run INTEGER PRIMARY KEY);
    INSERT INTO early_plan_reviews SELECT id FROM runs WHERE instr(body, CAST('"subject":"plan"' AS BLOB));
    """,
)
FORMAT_VERSION = len(MIGRATIONS)
_LAST_LIKELY_VERSION = 100
_MAGIC = b"SQLite format 3\0"  # how every such file begins


class DamagedError(sqlite3.DatabaseError):
    """Damage that SQLite does not report as such."""


def connect(path: Path) -> sqlite3.Connection:
    os.close(os.open(path, os.O_RDONLY | os.O_CREAT, 0o600))  # SQLite would create it readable by all
    database = _open(path)
    try:
        _bring_up_to_date(database, path)
    except BaseException:
        database.close()
        raise
    return database


def in_memory() -> sqlite3.Connection:
    database = sqlite3.connect(":memory:")
    _migrate(database)
    return database


def rebuild(path: Path) -> Path:
    """Replace a damaged file by one with every row that can still be read. Returns where the old one is kept."""
    kept = path.with_name(f"{path.name}.damaged-{time.time_ns()}")
    path.rename(kept)
    path.with_name(f"{path.name}-journal").unlink(missing_ok=True)
    with closing(connect(path)) as new, new, closing(_open(":memory:")) as old:
        with suppress(sqlite3.DatabaseError):
            old.deserialize(_MAGIC + kept.read_bytes()[len(_MAGIC) :])
            old.execute("PRAGMA writable_schema = ON")  # or SQLite refuses all of a file that was cut short
        for (table,) in new.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            # Reading stops at a damaged page, so it is done from both ends.
            for direction in ("ASC", "DESC"):
                with suppress(sqlite3.DatabaseError, UnicodeDecodeError):
                    for row in old.execute(f"SELECT * FROM {table} ORDER BY rowid {direction}"):
                        new.execute(f"INSERT OR IGNORE INTO {table} VALUES ({', '.join('?' * len(row))})", row)
    return kept


def _bring_up_to_date(database: sqlite3.Connection, path: Path) -> None:
    try:
        database.execute("PRAGMA synchronous = NORMAL")  # SQLite reads its table of tables here
    except UnicodeDecodeError as error:  # its complaint quotes the damaged bytes
        raise DamagedError("malformed database schema") from error
    version = _version(database)
    if not 0 <= version <= _LAST_LIKELY_VERSION:
        raise DamagedError("impossible format number")
    if version > FORMAT_VERSION:
        raise CrossreviewError(
            f"{path} has format {version}, and this release reads up to {FORMAT_VERSION}. Upgrade crossreview."
        )
    if version < FORMAT_VERSION:
        with lock(path.with_suffix(".lock")):
            _migrate(database)


def _open(path: Path | str) -> sqlite3.Connection:
    database = sqlite3.connect(path, timeout=20)
    database.text_factory = lambda data: data.decode(errors="replace")  # or one bad byte would end a whole query
    return database


def _migrate(database: sqlite3.Connection) -> None:
    steps = "".join(MIGRATIONS[_version(database) :])
    if steps:  # another process may have been first
        database.executescript(f"BEGIN; {steps} PRAGMA user_version = {FORMAT_VERSION}; COMMIT")


def _version(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])
