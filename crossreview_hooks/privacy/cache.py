"""What earlier scans found, by object id. It holds offsets and keyed fingerprints, never a secret.

The cache only saves time: when it is damaged, locked or cannot be written, lookups miss and the scan runs.
"""

import hashlib
import sqlite3
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing, suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TypeVar

import msgspec

from crossreview_hooks.change.repo import Repo
from crossreview_hooks.files import private_dir, remove_old
from crossreview_hooks.privacy.fingerprints import fingerprint, key_is_lasting, user_key

T = TypeVar("T")
_BATCH = 900  # under SQLite's limit on parameters
_KEPT_DAYS = 30
_TABLE = "CREATE TABLE IF NOT EXISTS scans (topic TEXT, id TEXT, value BLOB, PRIMARY KEY (topic, id)) WITHOUT ROWID"


def _rules_version() -> str:
    """Changes with our code, with kingfisher's build and with the user's key."""
    return fingerprint(_code_digest(), user_key())[:16]


def recall(repo: Repo, topic: str, object_ids: Iterable[str], kind: type[T]) -> dict[str, T]:
    """What is remembered of those objects under a topic."""
    wanted = sorted(set(object_ids))
    found: dict[str, T] = {}
    decode = msgspec.msgpack.Decoder(kind).decode

    def read(database: sqlite3.Connection) -> None:
        for start in range(0, len(wanted), _BATCH):
            batch = wanted[start : start + _BATCH]
            slots = ",".join("?" * len(batch))
            rows = database.execute(f"SELECT id, value FROM scans WHERE topic = ? AND id IN ({slots})", [topic, *batch])
            for object_id, value in rows:
                found[object_id] = decode(value)

    if wanted:
        _attempt(repo, read)
    return found


def remember(repo: Repo, topic: str, values: Mapping[str, object]) -> None:
    rows = [(topic, object_id, msgspec.msgpack.encode(values[object_id])) for object_id in sorted(values)]
    if rows:
        _attempt(repo, lambda database: database.executemany("REPLACE INTO scans VALUES (?, ?, ?)", rows))


def _attempt(repo: Repo, work: Callable[[sqlite3.Connection], object]) -> None:
    if not key_is_lasting():
        return
    with suppress(OSError):
        path = private_dir(repo.state_dir / "scans") / f"{_rules_version()}.sqlite"
        if not path.exists():
            # Not all the others: pre-commit's copy of crossreview and the user's own may differ, and take turns.
            remove_old(path.parent.iterdir(), days=_KEPT_DAYS)
            path.touch(mode=0o600)
        try:
            with closing(sqlite3.connect(path, timeout=2)) as database, database:
                database.execute("PRAGMA synchronous = OFF")
                database.execute(_TABLE)
                work(database)
        except sqlite3.OperationalError:  # busy, full or read-only
            pass
        except (sqlite3.Error, msgspec.DecodeError, TypeError):
            path.unlink()


@cache
def _code_digest() -> bytes:
    digest = hashlib.sha256()
    for source in sorted(Path(__file__).parent.iterdir()):
        if source.is_file():
            digest.update(source.read_bytes())
    # Asking for kingfisher's version would import it, or importlib.metadata. The size of its library tells as much.
    spec = find_spec("kingfisher_sdk")
    if spec and spec.origin:
        for library in sorted(Path(spec.origin).parent.glob("_native*")):
            digest.update(b"%d" % library.stat().st_size)
    return digest.digest()
