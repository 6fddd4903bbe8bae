"""Scan what a blob publishes: its own bytes, or those behind its Git LFS pointer. A large file is read in windows."""

import codecs
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import IO, NamedTuple

from msgspec.structs import replace

from crossreview_hooks.change.lfs import lfs_store, stored_file
from crossreview_hooks.change.objects import read_blobs
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.change.streams import open_blob
from crossreview_hooks.privacy.blobs import Scan, scan_blobs
from crossreview_hooks.privacy.cache import recall, remember
from crossreview_hooks.privacy.scan import Hit, find_secrets, without_overlap
from crossreview_hooks.privacy.values import KEY, PASSWORD, Grade

LARGEST_SCANNED = 200_000_000  # bytes, which take some seconds. A higher `max_file_kb` raises it.
_WINDOW = 8_000_000  # bytes. A file of up to this size is scanned whole.
_MARGIN = 100_000  # on each side of a window, so that no secret is cut in two or parted from its name
_MOST_HITS = 50_000  # after which no further window is read, since every hit is held in memory
SNIFFED_BYTES = 8000  # as git does, to tell binary from text


class Window(NamedTuple):
    """Some of a file's bytes. The part from `start` to `end` belongs to no other window. Offsets are the file's."""

    data: bytes
    offset: int  # of the first of these bytes
    line: int  # that it is on
    start: int
    end: int

    @classmethod
    def whole(cls, data: bytes) -> "Window":
        return cls(data, offset=0, line=1, start=0, end=len(data))

    def own(self, hits: Sequence[Hit]) -> Sequence[Hit]:
        """Those that start in its own part. `hits` are in order."""
        first = bisect_left(hits, self.start, key=lambda hit: hit.start)
        last = bisect_left(hits, self.end, key=lambda hit: hit.start)
        return hits[first:last]

    def text_of(self, hit: Hit) -> bytes:
        return self.data[hit.start - self.offset : hit.end - self.offset].replace(b"\0", b"")


class Contents:
    def __init__(self, repo: Repo, max_file_kb: int | None = None) -> None:
        """With no `max_file_kb`, no file is too large."""
        self._repo = repo
        self._most_bytes = None
        if max_file_kb is not None:
            self._most_bytes = max(LARGEST_SCANNED, max_file_kb * 1000)

    def scan(self, blobs: Iterable[str]) -> dict[str, Scan]:
        """The graded secrets in each. A content is scanned only once."""
        scans = scan_blobs(self._repo, blobs, max_bytes=_WINDOW)
        streamed = [blob for blob, scan in scans.items() if _is_streamed(scan)]
        known = recall(self._repo, "streamed", streamed, Scan)
        for blob in streamed:
            scans[blob] = self._scan_stream(blob, scans[blob], known.get(blob))
        return scans

    def read(self, scans: Mapping[str, Scan]) -> Iterator[tuple[str, Iterable[Window]]]:
        """The windows of each scanned blob that has a hit, as far as the last one."""
        holders = {blob: scan for blob, scan in scans.items() if scan.hits}
        for blob, data in read_blobs(self._repo, [blob for blob, scan in holders.items() if not _is_streamed(scan)]):
            yield blob, [Window.whole(data)]
        for blob, scan in holders.items():
            if _is_streamed(scan):
                yield blob, self._windows_with_hits(blob, scan)

    @cached_property
    def _lfs_store(self) -> Path:
        return lfs_store(self._repo)

    def _scan_stream(self, blob: str, scan: Scan, known: Scan | None) -> Scan:
        if known and not known.hits:
            return known
        pointer = scan.pointer
        if pointer:
            scan = Scan(pointer.size, pointer=pointer)
            if not stored_file(self._lfs_store, pointer):  # even if it is known, since a finding quotes it
                return replace(scan, unread="its content is in Git LFS, and this clone does not have it")
        if known:
            return known
        if self._most_bytes and scan.size > self._most_bytes:
            reason = f"it is {scan.size // 1000:,} kB, and the scan reads up to {self._most_bytes // 1000:,} kB"
            return replace(scan, unread=reason)
        with self._open(blob, scan) as stream:
            scan = _with_hits(scan, _windows_of(stream))
        remember(self._repo, "streamed", {blob: scan})
        return scan

    def _windows_with_hits(self, blob: str, scan: Scan) -> Iterator[Window]:
        with self._open(blob, scan) as stream:
            for window in _windows_of(stream):
                if window.own(scan.hits):
                    yield window
                if window.end > scan.hits[-1].start:
                    return

    def _open(self, blob: str, scan: Scan) -> AbstractContextManager[IO[bytes]]:
        if not scan.pointer:
            return open_blob(self._repo, blob)
        file = stored_file(self._lfs_store, scan.pointer)
        if not file:
            raise FileNotFoundError(f"the Git LFS object {scan.pointer.oid} was deleted during the scan")
        return file.open("rb")


def _is_streamed(scan: Scan) -> bool:
    return scan.size > _WINDOW or scan.pointer is not None


def _with_hits(scan: Scan, windows: Iterable[Window]) -> Scan:
    hits: list[Hit] = []
    unread = ""
    is_binary = False
    for window in windows:
        if len(hits) > _MOST_HITS:
            unread = f"the scan stopped at line {window.line:,}, after {len(hits):,} values that may be secrets"
            break
        if window.start == 0:
            is_binary = _is_binary(window.data[:SNIFFED_BYTES])
        found = _hits_in(window)
        if is_binary:  # in a program's table of strings, `password` stands before whatever comes next
            found = [hit for hit in found if hit.rule not in (KEY, PASSWORD)]
        if scan.size > _WINDOW:  # a dump may hold a million password hashes
            found = [hit for hit in found if hit.grade > Grade.HARMLESS]
        hits += found
    return replace(scan, hits=tuple(without_overlap(hits)), unread=unread)


def _is_binary(head: bytes) -> bool:
    return b"\0" in head and not head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))


def _hits_in(window: Window) -> list[Hit]:
    """With the file's offsets. One that lies wholly in a margin is left to the next window, or the last."""
    offset = window.offset
    hits = [hit._replace(start=hit.start + offset, end=hit.end + offset) for hit in find_secrets(window.data)]
    return [hit for hit in hits if hit.end > window.start and hit.start < window.end]


def _windows_of(stream: IO[bytes]) -> Iterator[Window]:
    data = stream.read(_WINDOW + _MARGIN)
    offset = start = 0
    line = 1
    while start < offset + len(data):
        end = min(start + _WINDOW, offset + len(data))
        yield Window(data, offset, line, start, end)
        passed = max(end - _MARGIN - offset, 0)
        line += data.count(b"\n", 0, passed)
        data = data[passed:] + stream.read(_WINDOW)
        offset += passed
        start = end
