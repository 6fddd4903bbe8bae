"""Pushes whose receipts are still to be published. A hook only leaves a file here, and publisher.py does the rest."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlsplit

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from crossreview_hooks.change.destination import Update
from crossreview_hooks.change.notes import save_notes
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.config.model import Settings
from crossreview_hooks.files import private_dir, write_atomic
from crossreview_hooks.jobs.running import start_module
from crossreview_hooks.records import Report
from crossreview_hooks.review.job import Job
from crossreview_hooks.system.locks import try_lock
from crossreview_hooks.system.process import Ancestor
from crossreview_hooks.text import digest

T = TypeVar("T")


class Destination(Struct, frozen=True):
    """An address may hold a password, so it is looked up again by the remote's name."""

    remote: str
    address: str  # a digest

    @classmethod
    def of(cls, remote: str, url: str) -> "Destination":
        return cls(_without_password(remote), digest(_without_password(url or remote)))

    def is_at(self, url: str) -> bool:
        return digest(_without_password(url)) == self.address


class Parcel(Struct, frozen=True, kw_only=True):
    """One ref of a push that our hook let through. Git may yet refuse it."""

    destination: Destination
    updates: tuple[Update, ...]
    pusher: Ancestor | None  # the `git push`, if it was found
    time: float
    settings: Settings  # as they were loaded, whereas the job's have what the trunk withholds and says
    job: Job
    report: Report
    umask: int  # the user's, which files in their repository and in a local remote must have
    receipt: bytes = b""  # once the push is known to have arrived
    is_published: bool = False  # it is kept only since a later review may make up for this one

    @property
    def commit(self) -> str:
        assert self.job.change.revisions
        return self.job.change.revisions.rpartition("..")[2]


class Rescue(Struct, frozen=True, kw_only=True):
    """A push that may delete the remote's receipts. They are saved under the name of this record's file."""

    destination: Destination
    pusher: Ancestor | None
    time: float
    umask: int


class Outbox(Struct, frozen=True):
    repo: Repo

    @property
    def folder(self) -> Path:
        return self.repo.state_dir / "outbox"

    @property
    def marker(self) -> Path:
        """Says that there is something new to look at."""
        return self.folder / "news"

    def add(self, parcel: Parcel) -> None:
        self.save(private_dir(self.folder) / f"{time.time_ns()}-{parcel.commit[:12]}.json", parcel)

    def add_rescue(self, rescue: Rescue, url: str) -> None:
        """Raises GitError if the remote's receipts cannot be fetched."""
        name = str(time.time_ns())
        if not save_notes(self.repo, url, name):
            return
        if rescue.pusher:  # git's command line may hold a password
            rescue = replace(rescue, pusher=replace(rescue.pusher, command=[]))
        write_atomic(private_dir(self.folder) / f"{name}.rescue", msgspec.json.encode(rescue))

    def save(self, path: Path, parcel: Parcel) -> None:
        # A provider's address may hold a key, and the report has the masked words of a skip.
        job = replace(parcel.job, settings=replace(parcel.job.settings, providers={}))
        job = replace(job, skip_reason=parcel.report.skip_reason, notices=())
        if parcel.pusher:  # and so may git's command line
            parcel = replace(parcel, pusher=replace(parcel.pusher, command=[]))
        parcel = replace(parcel, job=job, settings=replace(parcel.settings, providers={}))
        write_atomic(path, msgspec.json.encode(parcel))

    def paths(self) -> Sequence[Path]:
        """Oldest first."""
        return sorted(self.folder.glob("*.json"))

    def parcels(self) -> Iterator[tuple[Path, Parcel]]:
        return _read_each(self.paths(), Parcel)

    def rescues(self) -> Iterator[tuple[Path, Rescue]]:
        return _read_each(sorted(self.folder.glob("*.rescue")), Rescue)

    def serve(self) -> None:
        """If anything waits, start the process that publishes it, or have the running one look again."""
        if not (self.paths() or any(self.rescues())):
            return
        self.marker.touch()
        held = try_lock(self.folder / "lock")
        if held:
            with held:
                start_module(self.repo, "publisher", self.folder, held=held)

    def error(self) -> str:
        try:
            return (self.folder / "error").read_text(encoding="utf-8")
        except FileNotFoundError:
            return ""

    def set_error(self, message: str) -> None:
        if message:
            write_atomic(self.folder / "error", message.encode())
        else:
            (self.folder / "error").unlink(missing_ok=True)


def _read_each(paths: Sequence[Path], kind: type[T]) -> Iterator[tuple[Path, T]]:
    for path in paths:
        try:
            yield path, msgspec.json.decode(path.read_bytes(), type=kind)
        except FileNotFoundError:  # it has just been published
            continue
        except (msgspec.DecodeError, UnicodeError):
            path.unlink(missing_ok=True)


def _without_password(url: str) -> str:
    if not url.startswith(("http://", "https://")):
        return url
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
