"""Fetch, read and add to the notes under `refs/notes/crossreview`. What they say is the business of `receipts/`."""

import random
import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence

from crossreview_hooks.change.destination import ask_remote
from crossreview_hooks.change.objects import fetch_trees, is_object_id, read_blobs, sizes
from crossreview_hooks.change.process import NO_HOOKS, run_git, start_git
from crossreview_hooks.change.refs import commit_named, resolve
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.errors import GitError
from crossreview_hooks.text import digest

NOTES_REF = "refs/notes/crossreview"
MAX_NOTE_BYTES = 2_000_000
_MAX_BYTES = 200_000_000  # of all the notes that are read
_MAX_LISTING_BYTES = 30_000_000  # a quarter of a million notes. A few small trees can list billions.
_LISTING_SECONDS = 10
_OUTGOING = "refs/notes/outgoing/crossreview"  # for as long as a push of them takes
_SAVED = "refs/notes/saved/crossreview"  # until a push that may delete them is over
_PUSH_SECONDS = 120
_MOST_TRIES = 60
_MOST_REFUSALS = 4  # in a row, with nobody else's notes arriving in between
_FETCH_OPTIONS = ("--quiet", "--prune", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--refmap=")
_PUSH_OPTIONS = ("--quiet", "--no-verify", "--no-follow-tags", "--no-signed")
_NO_SUBMODULES = "--recurse-submodules=no"
_NOBODY = ("-c", "user.name=crossreview", "-c", "user.email=crossreview@localhost")


def fetch_notes(repo: Repo, remote: str, seconds: float = 30, env: Mapping[str, str] | None = None) -> None:
    """Bring our copy of a remote's notes up to date. Raises GitError."""
    refspec = f"+{NOTES_REF}*:{_copy_of(remote)}*"  # unlike a name, a pattern that matches nothing is no error
    command = ("-c", "fetch.pruneTags=false", "fetch", *_FETCH_OPTIONS, _NO_SUBMODULES, "--", remote, refspec)
    ask_remote(repo, *command, seconds=seconds, env=env)


def read_notes(repo: Repo, remotes: Sequence[str], first: Collection[str]) -> Iterator[tuple[str, bytes | None]]:
    """Each note's commit and content, or None for one past the limits. Those on the `first` commits come first.

    They are from our copies of these remotes' notes, and from any that the user has fetched.
    """
    refs = [*map(_copy_of, remotes), NOTES_REF]
    if repo.is_partial:
        fetch_trees(repo, filter(None, resolve(repo, *(f"{ref}^{{commit}}" for ref in refs))))
    notes: dict[tuple[str, str], None] = {}
    for tree in dict.fromkeys(filter(None, resolve(repo, *(f"{ref}^{{tree}}" for ref in refs)))):
        notes |= dict.fromkeys(_list(repo, tree))
    size = sizes(repo, (blob for _, blob in notes))

    room = _MAX_BYTES
    commits_of: dict[str, list[str]] = {}
    for commit, blob in sorted(notes, key=lambda note: note[0] not in first):
        if blob in size and size[blob] <= min(room, MAX_NOTE_BYTES):
            room -= size[blob]
            commits_of.setdefault(blob, []).append(commit)
        else:
            yield commit, None
    for blob, content in read_blobs(repo, commits_of):
        for commit in commits_of[blob]:
            yield commit, content


def add_to_notes(repo: Repo, url: str, commits: Collection[str], edit: Callable[[str, bytes], bytes]) -> None:
    """Replace the remote's note on each commit by what `edit` makes of it. Raises GitError."""

    def edit_each() -> None:
        for commit in commits:
            _edit_note(repo, commit, edit)

    _publish(repo, url, edit_each)


def save_notes(repo: Repo, url: str, name: str) -> bool:
    """Keep the remote's notes as they are now, for `restore_notes`. False if it has none. Raises GitError."""
    fetch_notes(repo, url)
    tip = commit_named(repo, _copy_of(url))
    if tip:
        _in_the_users_store(repo, "update-ref", f"{_SAVED}/{name}", tip)
    return bool(tip)


def restore_notes(repo: Repo, url: str, name: str) -> None:
    """Join the saved notes to whatever the remote has now. Raises GitError."""
    # Each line of a note is a receipt that begins with its version and its time, so sorting keeps the oldest first.
    merge = ("notes", f"--ref={_OUTGOING}", "merge", "--quiet", "--strategy=cat_sort_uniq", f"{_SAVED}/{name}")
    _publish(repo, url, lambda: _commit_notes(repo, merge))


def forget_saved_notes(repo: Repo, name: str) -> None:
    _in_the_users_store(repo, "update-ref", "-d", f"{_SAVED}/{name}")


def _publish(repo: Repo, url: str, change: Callable[[], None]) -> None:
    """The push is never forced. If someone else's gets there first, the change is made again on top of theirs."""
    # The user's push options, such as one that opens a merge request, are for their own pushes.
    push = ("-c", "push.pushOption=", "push", *_PUSH_OPTIONS, _NO_SUBMODULES, "--", url, f"{_OUTGOING}:{NOTES_REF}")
    refusals = 0
    last_tip = None
    try:
        for attempt in range(1, _MOST_TRIES + 1):
            try:
                fetch_notes(repo, url, _PUSH_SECONDS)
                tip = commit_named(repo, _copy_of(url))
                _set_outgoing(repo, tip)
                if tip != last_tip:
                    last_tip, refusals = tip, 0
                change()
                if commit_named(repo, _OUTGOING) != tip:
                    ask_remote(repo, *push, seconds=_PUSH_SECONDS)
                return
            except GitError:
                refusals += 1
                if refusals == _MOST_REFUSALS or attempt == _MOST_TRIES:
                    raise
            time.sleep(random.uniform(0, min(0.2 * attempt, 2)))
    finally:
        _set_outgoing(repo, None)


def _set_outgoing(repo: Repo, commit: str | None) -> None:
    if commit:
        _in_the_users_store(repo, "update-ref", _OUTGOING, commit)
    else:
        _in_the_users_store(repo, "update-ref", "-d", _OUTGOING)


def _copy_of(remote: str) -> str:
    """Each remote's are kept apart, so that none is ever sent another's."""
    return f"refs/notes/remotes/{digest(remote)[:16]}/crossreview"


def _list(repo: Repo, tree: str) -> list[tuple[str, str]]:
    """The commit and the blob of each note. Git spreads them over folders named after the start of the commit's id."""
    with start_git("ls-tree", "-r", "-z", tree, cwd=repo.root, env=repo.env) as process:
        assert process.stdout
        deadline = threading.Timer(_LISTING_SECONDS, process.kill)
        deadline.start()
        listing = process.stdout.read(_MAX_LISTING_BYTES)
        deadline.cancel()
    notes = []
    for row in listing.decode(errors="replace").split("\0")[:-1]:
        entry, _, path = row.partition("\t")
        _, kind, blob = entry.split()
        commit = path.replace("/", "")
        if kind == "blob" and is_object_id(commit):
            notes.append((commit, blob))
    return notes


def _edit_note(repo: Repo, commit: str, edit: Callable[[str, bytes], bytes]) -> None:
    notes = ("notes", f"--ref={_OUTGOING}")
    old_blob = _in_the_users_store(repo, *notes, "list", commit, ok=(0, 1))
    before = b""
    if old_blob:
        before = dict(read_blobs(repo, [old_blob], limit=MAX_NOTE_BYTES))[old_blob]
    after = edit(commit, before)
    if after == before:
        return
    blob = _in_the_users_store(repo, "hash-object", "-w", "--no-filters", "--stdin", stdin=after)
    _commit_notes(repo, [*notes, "add", "--force", "-C", blob, commit])


def _commit_notes(repo: Repo, command: Sequence[str]) -> None:
    if not _in_the_users_store(repo, "var", "GIT_COMMITTER_IDENT", ok=(0, 128)):
        command = [*_NOBODY, *command]
    _in_the_users_store(repo, *command)


def _in_the_users_store(repo: Repo, *command: str, stdin: bytes = b"", ok: Collection[int] = (0,)) -> str:
    """What a ref leads to must be in the repository's own store, and not in ours."""
    return run_git(*NO_HOOKS, *command, cwd=repo.root, env=repo.location, stdin=stdin, ok=ok).decode().strip()
