"""Which commits the remote of a push has already.

Remote-tracking branches usually say, but they outlast a change of the remote's address, and a new remote has none.
So the remote itself is asked, once for each address.
"""

import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress

import msgspec
from msgspec import Struct

from crossreview_hooks.change.history import list_commits, shallow_ends
from crossreview_hooks.change.process import NO_HOOKS, start_git
from crossreview_hooks.change.refs import merge_base, resolve
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.change.trunk import Remotes
from crossreview_hooks.errors import GitError
from crossreview_hooks.files import write_atomic
from crossreview_hooks.text import digest

_ASKING_SECONDS = 10
_LONGEST_COMPLAINT = 500  # bytes
_MOST_NEGOTIATED = 500  # tips, which go on a command line
_NO_PROMPTS = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",  # which also keeps git from trying `core.askPass`
    "GCM_INTERACTIVE": "never",
    "SSH_ASKPASS_REQUIRE": "force",
    "SSH_ASKPASS": "false",
}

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


def commits_at(
    repo: Repo, remotes: Remotes, remote: str, url: str | None, updates: Sequence[Update], tips: Sequence[str]
) -> set[str]:
    """Commits that the destination has, with all their history. Some may be absent here. `tips` are being pushed."""
    url = url or remotes.push_address(remote) or remote
    seen = {update.remote_id for update in updates if not update.creates}
    if remotes.branches.get(remote):
        seen |= _tracked_commits_at(repo, remotes, remote, url, updates, tips)
    else:
        listed = list_refs(repo, url) or {}
        seen |= set(listed.values()) | (_behind_unknown_tips(repo, url, listed, tips) or set())
    return seen | _shallow_ends_at(repo, url, tips, seen)


def list_refs(repo: Repo, url: str) -> dict[str, str] | None:
    """The id of each of a remote's branches and tags, or None if it does not tell."""
    listing = _ask(repo, "ls-remote", "--heads", "--tags", "--", url)
    if listing is None:
        return None
    refs = {}
    for row in listing.splitlines():
        commit, _, ref = row.partition("\t")
        refs[ref] = commit
    return refs


def push_addresses(repo: Repo, remote: str) -> list[str]:
    """Where a push to the remote goes. It may be an address itself."""
    addresses = repo.text("remote", "get-url", "--push", "--all", "--", remote, ok=(0, 2)).splitlines()
    return addresses or [repo.text("ls-remote", "--get-url", "--", remote)]


def has_arrived(repo: Repo, remote: str, url: str, updates: Sequence[Update], commit: str) -> bool:
    """Whether a push that has ended brought the commit there. Raises GitError if only the remote could tell."""
    tips = resolve(repo, *(f"{update.local_id}^{{commit}}" for update in updates))
    updates = [update for update, tip in zip(updates, tips, strict=True) if tip == commit]
    if len(push_addresses(repo, remote)) == 1:  # git moves a remote-tracking branch if any one address took the push
        for tracked in resolve(repo, *(f"refs/remotes/{remote}/{one.branch}" for one in updates if one.branch)):
            has_moved = tracked and tracked not in {update.remote_id for update in updates}
            if tracked and has_moved and merge_base(repo, commit, tracked) == commit:
                return True

    listed = list_refs(repo, url)
    if listed is None:
        raise GitError(f"{remote} does not answer, or wants a password")
    if any(listed.get(update.remote_ref) == update.local_id for update in updates):
        return True
    others_have_pushed = any(listed.get(update.remote_ref, update.remote_id) != update.remote_id for update in updates)
    return others_have_pushed and commit in (_in_common(repo, url, [commit]) or ())


def ask_remote(repo: Repo, *command: str, seconds: float, env: Mapping[str, str] | None = None) -> str:
    """Run a command that talks to a remote, with none of our hooks and no prompt. Raises GitError."""
    options = (*NO_HOOKS, "-c", "credential.interactive=false")
    with start_git(*options, *command, cwd=repo.root, env=repo.location | _NO_PROMPTS | dict(env or {})) as git:
        try:
            answer, errors = git.communicate(timeout=seconds)
        except subprocess.TimeoutExpired:
            raise GitError(f"the remote did not answer within {seconds:.0f} s") from None
    if git.returncode:
        said = errors[:_LONGEST_COMPLAINT].decode(errors="replace").strip() or f"exit code {git.returncode}"
        raise GitError(f"{GitError.PREFIX}{said}")
    return answer.decode(errors="backslashreplace")


def _tracked_commits_at(
    repo: Repo, remotes: Remotes, remote: str, url: str, updates: Sequence[Update], tips: Sequence[str]
) -> set[str]:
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
    listed = list_refs(repo, url)
    if listed is not None:
        shared = _behind_unknown_tips(repo, url, listed, [*tips, f"refs/remotes/{remote}/*"])
        if shared is None and not is_in_doubt:  # then a branch that is there under its name has likely moved on
            shared = {commit for branch, commit in branches.items() if f"refs/heads/{branch}" in listed}
        present = set(listed.values()) | (shared or set())
    elif is_in_doubt:
        return set()
    elif is_borne_out:
        present = tracked
    else:
        return tracked

    lacking = {commit.id for commit in list_commits(repo, tracked - present, present)}
    addresses[address] = sorted(tracked & lacking)
    _write_notes(repo, notes)
    return present | (tracked - lacking)


def _behind_unknown_tips(repo: Repo, url: str, listed: dict[str, str], ours: Sequence[str]) -> set[str] | None:
    """A tip that we have not fetched says nothing of its history, so the remote is asked which of ours it has."""
    if all(resolve(repo, *(f"{tip}^{{object}}" for tip in set(listed.values())))):
        return set()
    return _in_common(repo, url, ours)


def _shallow_ends_at(repo: Repo, url: str, tips: Sequence[str], seen: set[str]) -> set[str]:
    """After a second shallow fetch, nothing here ties the commit that was cloned to the remote's branches."""
    ends = shallow_ends(repo) - seen
    if not (ends and seen):
        return set()
    reached = [commit.id for commit in list_commits(repo, tips, seen) if commit.id in ends]
    if not reached:
        return set()
    shared = _in_common(repo, url, reached)
    if shared is None:
        return set(reached)  # git refuses the push if the remote lacks their history
    return shared


def _in_common(repo: Repo, url: str, ours: Sequence[str]) -> set[str] | None:
    """Those commits in the history of ours that the remote has. Only ids are exchanged, and nothing is downloaded."""
    tips = [f"--negotiation-tip={tip}" for tip in ours[-_MOST_NEGOTIATED:]]
    options = ("--negotiate-only", "--no-auto-gc", "--recurse-submodules=no", *tips)
    settings = ("-c", "protocol.version=2", "-c", "fetch.negotiationAlgorithm=default")
    answer = _ask(repo, *settings, "fetch", *options, "--", url)
    if answer is None:
        return None
    return set(answer.split())


def _branch_in(ref: str) -> str | None:
    if not ref.startswith("refs/heads/"):
        return None
    return ref.removeprefix("refs/heads/")


def _ask(repo: Repo, *command: str) -> str | None:
    """None if the remote does not answer in time and without a password."""
    try:
        return ask_remote(repo, *command, seconds=_ASKING_SECONDS)
    except GitError:
        return None


def _read_notes(repo: Repo) -> _Notes:
    try:
        return msgspec.json.decode((repo.state_dir / "remotes.json").read_bytes(), type=_Notes)
    except (OSError, msgspec.DecodeError):
        return {}


def _write_notes(repo: Repo, notes: _Notes) -> None:
    with suppress(OSError):  # the remote will be asked again
        write_atomic(repo.state_dir / "remotes.json", msgspec.json.encode(notes))
