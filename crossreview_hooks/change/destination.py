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
        return _branch_in(self.remote_ref)

    @property
    def local_branch(self) -> str | None:
        return _branch_in(self.local_ref)

    @property
    def is_tag(self) -> bool:
        return self.remote_ref.startswith("refs/tags/")

    @property
    def creates(self) -> bool:
        return not self.remote_id.strip("0")


def commits_at(repo: Repo, remotes: Remotes, remote: str, url: str | None, updates: Sequence[Update]) -> set[str]:
    """Commits that the destination has, with all their history. Some may be absent here."""
    url = url or remotes.push_address(remote) or remote
    replaced = {update.remote_id for update in updates if not update.creates}
    if not remotes.branches.get(remote):
        listed = _ask(repo, url) or {}
        return replaced | set(listed.values())
    return replaced | _tracked_commits_at(repo, remotes, remote, url, updates)


def _tracked_commits_at(repo: Repo, remotes: Remotes, remote: str, url: str, updates: Sequence[Update]) -> set[str]:
    """What the remote-tracking branches say, as far as they can be believed of this address."""
    branches = remotes.branches[remote]
    tracked = set(branches.values())
    notes = _read_notes(repo)
    addresses = notes.setdefault(remote, {})
    address = digest(url)[:16]  # an address may hold a password
    trunk = remotes.default_branch(remote)
    lacks_trunk = any(update.creates and trunk and update.branch == trunk.branch for update in updates)

    if address in addresses and not lacks_trunk:
        absent = set(addresses[address])
        if remotes.commit_of(trunk) not in absent:
            return tracked - absent

    is_in_doubt = bool(addresses) or lacks_trunk
    is_borne_out = any(update.remote_id in tracked for update in updates)  # by git's own word on this push
    if is_borne_out and not is_in_doubt:
        present = tracked
    else:
        listed = _ask(repo, url)
        if listed is None:
            if is_in_doubt:
                return set()
            return tracked
        present = set(listed.values())
        if not is_in_doubt:  # a branch that is there under its name has merely moved on
            present |= {commit for branch, commit in branches.items() if f"refs/heads/{branch}" in listed}
    addresses[address] = sorted(tracked - present)
    _write_notes(repo, notes)
    return present


def _branch_in(ref: str) -> str | None:
    if not ref.startswith("refs/heads/"):
        return None
    return ref.removeprefix("refs/heads/")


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
