"""Tell secrets apart without keeping them, or anything that a guess could be checked against."""

import hashlib
import os
from functools import cache
from pathlib import Path

from crossreview_hooks.files import cache_path, private_dir, write_atomic
from crossreview_hooks.system.locks import lock

_KEY_BYTES = 32
_PASSING_KEY = os.urandom(_KEY_BYTES)  # for this process alone, when the disk takes no writes


def user_key() -> bytes:
    """A random key that never leaves the user's cache directory."""
    try:
        return _stored_key(cache_path())
    except OSError:
        return _PASSING_KEY


def key_is_lasting() -> bool:
    return user_key() is not _PASSING_KEY


def fingerprint(value: bytes, key: bytes) -> str:
    return hashlib.blake2b(value, key=key, digest_size=12).hexdigest()


@cache
def _stored_key(folder: Path) -> bytes:
    path = private_dir(folder) / "mask-key"
    if not _is_whole(path):
        with lock(path.with_suffix(".lock")):
            if not _is_whole(path):
                write_atomic(path, os.urandom(_KEY_BYTES))
    return path.read_bytes()


def _is_whole(path: Path) -> bool:
    return path.is_file() and path.stat().st_size == _KEY_BYTES
