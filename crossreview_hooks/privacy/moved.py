"""A withheld file stays withheld under every name that the history has moved or copied it to."""

from collections.abc import Iterable, Sequence
from functools import cache

from msgspec import Struct
from msgspec.structs import replace

from crossreview_hooks.change.diff import changed_files
from crossreview_hooks.change.edits import Edit, edits_between, edits_by_commit, places_of
from crossreview_hooks.change.moves import edits_beside, newest_commits
from crossreview_hooks.change.records import EXECUTABLE, Change
from crossreview_hooks.change.refs import resolve
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.change.trunk import Remotes, read_remotes
from crossreview_hooks.config.load import with_every_withhold_list, withheld_at
from crossreview_hooks.config.model import POLICY_FILE, Settings
from crossreview_hooks.patterns import any_of, is_excepted, matches, with_names, without_names
from crossreview_hooks.privacy.cache import recall, remember
from crossreview_hooks.privacy.copies import Copy, Holders
from crossreview_hooks.privacy.own_data import data_withheld_by
from crossreview_hooks.privacy.tokens import find_common_tokens
from crossreview_hooks.privacy.withheld import is_credential_file, is_source_or_template, is_template
from crossreview_hooks.text import digest

# How many commits are read the first time. After that, only the new ones are.
_DEPTH = 10_000
_DEPTH_FOR_CREDENTIALS = 1000  # with no `withhold` setting
_NEARBY = 200  # commits, among which an earlier answer is looked for first
_MOST_DELETED = 2000  # withheld files whose content is still recognised if it comes back

Origins = dict[str, str]  # for each later name of a file, the name under which it was withheld


class _Trail(Struct, frozen=True, array_like=True):
    """What a history has done with withheld files."""

    origins: Origins = {}
    deleted: dict[str, str] = {}  # the origin of each blob that has gone, oldest first


def with_all_withheld(repo: Repo, change: Change, settings: Settings, remotes: Remotes | None = None) -> Settings:
    """The settings, withholding what any policy that bears on the change does, and wherever that has been taken.

    `remotes` is for a caller that has just read them.
    """
    if remotes is None:
        remotes = read_remotes(repo)
    settings = replace(settings, withhold=without_names(settings.withhold))
    settings = with_every_withhold_list(repo, remotes, change, settings)
    patterns = settings.withhold
    if settings.policy_from:
        patterns = any_of(patterns, data_withheld_by(repo, change))

    revisions = ["HEAD", "MERGE_HEAD"]
    if change.work and change.scope not in ("staged", "worktree"):
        revisions = [change.work[-1].id]
    trail = _joined(_trail_at(repo, tip, patterns) for tip in resolve(repo, *revisions) if tip)
    names = {*trail.origins, *_copies_made_by(repo, change, patterns, trail)}
    moved = [name for name in sorted(names) if not is_excepted(patterns, name)]
    return replace(settings, withhold=with_names(patterns, moved))


def _trail_at(repo: Repo, tip: str, patterns: tuple[str, ...]) -> _Trail:
    """The answer is remembered, so that a replay costs one lookup, and a new commit one step."""
    committed: tuple[str, ...] = ()
    if patterns:
        committed = withheld_at(repo, [tip])
    topic = "moves " + digest(repr(patterns), repr(committed), str(repo.shallow))
    known = recall(repo, topic, [tip], _Trail)
    if known:
        return known[tip]

    depth = _DEPTH if patterns else _DEPTH_FOR_CREDENTIALS
    for count in (_NEARBY, depth):
        commits = newest_commits(repo, tip, count)
        known = recall(repo, topic, commits, _Trail)
        if known or len(commits) < count:
            break
    if known:
        commits = newest_commits(repo, tip, depth, list(known))
    trail = _Follower(repo, patterns, _joined(known.values())).through_history(commits, tip, committed)
    _remember(repo, topic, tip, trail)
    return trail


def _copies_made_by(repo: Repo, change: Change, patterns: tuple[str, ...], trail: _Trail) -> list[str]:
    """Those of the change as a whole, which may not be committed yet."""
    if change.base == change.head or change.scope == "plan":
        return []
    key = digest(change.base, change.head, repr(patterns), repr(trail))
    known = recall(repo, "copies", [key], list[str])
    if known:
        return known[key]
    names = _Follower(repo, patterns, trail).copies_between(change.base, change.head)
    _remember(repo, "copies", key, names)
    return names


def _joined(trails: Iterable[_Trail]) -> _Trail:
    joined = _Trail()
    for trail in trails:
        joined.origins.update(trail.origins)
        joined.deleted.update(trail.deleted)
    return joined


def _remember(repo: Repo, topic: str, key: str, names: object) -> None:
    if not any(find_common_tokens(repr(names).encode())):  # a token in a name is never stored
        remember(repo, topic, {key: names})


class _Follower:
    """It takes up a trail where that ends."""

    def __init__(self, repo: Repo, patterns: tuple[str, ...], trail: _Trail) -> None:
        self._repo = repo
        self._patterns = patterns
        self._origins = dict(trail.origins)
        self._is_withheld_by_name = cache(lambda path: matches(patterns, path) or is_credential_file(path))
        self._holders = Holders(repo, self._origin_of, trail.deleted)

    def through_history(self, commits: Sequence[str], tip: str, committed: tuple[str, ...]) -> _Trail:
        """`committed` are the patterns in the tip's own policy file."""
        steps = edits_by_commit(self._repo, commits)
        self._start(list(steps.values()), tip)
        for commit, edits in steps.items():
            copies = self._lasting_copies(edits)
            moves = self._moves(commit, edits)
            copies = {name: origin for name, origin in copies.items() if name not in moves}
            # A commit that moves a file and lists only its old name means to leave the new one out.
            self._origins |= self._under_policy(moves, [f"{commit}^"], commit, tip, committed)
            self._origins |= self._under_policy(copies, [f"{commit}^", commit], commit, tip, committed)
            self._holders.take(edits)
        return _Trail(self._origins, dict(list(self._holders.deleted.items())[-_MOST_DELETED:]))

    def copies_between(self, base: str, head: str) -> list[str]:
        """As with a move, the change that makes a program of a credential file does not send it."""
        edits = edits_between(self._repo, base, head)
        self._start([edits], head)
        copies = self._holders.copies_in(edits)
        return [copy.edit.path for copy in copies if not copy.is_twin or self._is_lasting(copy)]

    def _start(self, steps: Sequence[Sequence[Edit]], tree: str) -> None:
        blobs = {blob for edits in steps for edit in edits for blob in (edit.old_blob, edit.blob) if blob}
        self._holders.start(steps, places_of(self._repo, tree, blobs))

    def _origin_of(self, path: str) -> str | None:
        if self._is_withheld_by_name(path):
            return path
        if path in self._origins and not is_excepted(self._patterns, path):
            return self._origins[path]
        return None

    def _moves(self, commit: str, edits: Sequence[Edit]) -> Origins:
        """Only a commit that deletes a withheld file is searched for renames."""
        if not any(edit.is_deletion and self._origin_of(edit.path) for edit in edits):
            return {}
        moves = {}
        for file in changed_files(self._repo, f"{commit}^", commit):
            origin = self._origin_of(file.old_path)
            if origin and file.moves_content and self._stays_withheld(file.path, origin, file.mode == EXECUTABLE):
                moves[file.path] = origin
        return moves

    def _lasting_copies(self, edits: Sequence[Edit]) -> Origins:
        return {copy.edit.path: copy.origin for copy in self._holders.copies_in(edits) if self._is_lasting(copy)}

    def _is_lasting(self, copy: Copy) -> bool:
        if copy.is_twin and is_template(copy.edit.path):  # then the withheld file is the copy
            return False
        return self._stays_withheld(copy.edit.path, copy.origin, copy.edit.is_executable)

    def _stays_withheld(self, path: str, origin: str, is_executable: bool) -> bool:
        if self._is_withheld_by_name(path):
            return False  # there is nothing to add
        if matches(self._patterns, origin):
            return True
        # As with any credential file's name, the old one must not hide a program from review.
        return not is_executable and not is_source_or_template(path)

    def _under_policy(
        self, names: Origins, revisions: list[str], commit: str, tip: str, committed: tuple[str, ...]
    ) -> Origins:
        """Whoever wrote a pattern after the commit knew the file's new name, and left it out."""
        if not any(matches(committed, origin) for origin in names.values()):
            return names
        in_force = withheld_at(self._repo, [*revisions, *edits_beside(self._repo, commit, tip, POLICY_FILE)])
        return {
            name: origin
            for name, origin in names.items()
            if matches(in_force, origin) or not matches(committed, origin)
        }
