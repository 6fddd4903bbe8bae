"""Which commits the remote of a push has already.

Remote-tracking branches usually say, but they outlast a change of the remote's address, and a new remote has none.
Then the remote itself is asked.
"""

import subprocess
from collections.abc import Sequence
from contextlib import suppress

import msgspec
from msgspec import Struct

from crossreview_hooks.change.repo import Repo, start_git
from crossreview_hooks.change.trunk import Remotes
from crossreview_hooks.files import write_atomic
from crossreview_hooks.text import digest

_ASKING_SECONDS = 10
_NO_PROMPTS = {"GIT_TERMINAL_PROMPT": "0", "SSH_ASKPASS_REQUIRE": "force", "SSH_ASKPASS": "false"}

# For each remote, and a digest of each address that it has had: the tracked commits that were not there.
_Notes = dict[str, dict[str, list[str]]]


class Update(Struct, frozen=True):
    """One ref of a push. An id of zeros, or one that is absent here, names nothing."""

    local_ref: str
    local_id: str
    remote_ref: str
    remote_id: str

    @property
    def branch(self) -> str | None:
        """The branch at the destination, unless this is a tag or another kind of ref."""
        return self.remote_ref.removeprefix("refs/heads/") if self.remote_ref.startswith("refs/heads/") else None

    @property
    def creates(self) -> bool:
        return not self.remote_id.strip("0")


def commits_at(repo: Repo, remotes: Remotes, remote: str, url: str | None, updates: Sequence[Update]) -> set[str]:
    """Commits that the destination has, with all their history. Some may be absent here."""
    url = url or remotes.config.get(f"remote.{remote}.pushurl") or remotes.config.get(f"remote.{remote}.url", remote)
    replaced = {update.remote_id for update in updates if not update.creates}
    tracked = remotes.branches.get(remote)
    if not tracked:
        return replaced | set((_ask(repo, url) or {}).values())

    notes = _read_notes(repo)
    addresses = notes.setdefault(remote, {})
    address = digest(url)[:16]  # an address may hold a password
    has_moved = bool(addresses) and address not in addresses
    trunk = remotes.default_branch(remote)
    lacks_trunk = any(update.creates and trunk and update.branch == trunk.branch for update in updates)
    if address in addresses:
        absent = set(addresses[address])
        if not lacks_trunk and remotes.commit_of(trunk) not in absent:
            return replaced | (set(tracked.values()) - absent)
    elif not (has_moved or lacks_trunk) and not replaced.isdisjoint(tracked.values()):
        addresses[address] = []  # git's own word on this push bears the tracking branches out
        _write_notes(repo, notes)
        return replaced | set(tracked.values())

    is_in_doubt = bool(addresses) or lacks_trunk
    listed = _ask(repo, url)
    if listed is None:
        return replaced if is_in_doubt else replaced | set(tracked.values())
    present = set(listed.values())
    if not is_in_doubt:  # a branch that is there under its name has merely moved on
        present |= {commit for branch, commit in tracked.items() if f"refs/heads/{branch}" in listed}
    addresses[address] = sorted(set(tracked.values()) - present)
    _write_notes(repo, notes)
    return replaced | present


def _ask(repo: Repo, url: str) -> dict[str, str] | None:
    """The remote's branches and tags, or None if it does not tell in time and without a password."""
    with start_git("ls-remote", "--heads", "--tags", "--", url, cwd=repo.root, env=repo.location | _NO_PROMPTS) as git:
        try:
            listing, _ = git.communicate(timeout=_ASKING_SECONDS)
        except subprocess.TimeoutExpired:
            return None
    if git.returncode:
        return None
    refs = {}
    for row in listing.decode(errors="backslashreplace").splitlines():
        commit, _, ref = row.partition("\t")
        refs[ref] = commit
    return refs


def _read_notes(repo: Repo) -> _Notes:
    try:
        return msgspec.json.decode((repo.state_dir / "remotes.json").read_bytes(), type=_Notes)
    except (OSError, msgspec.DecodeError):
        return {}


def _write_notes(repo: Repo, notes: _Notes) -> None:
    with suppress(OSError):  # the remote will be asked again
        write_atomic(repo.state_dir / "remotes.json", msgspec.json.encode(notes))
