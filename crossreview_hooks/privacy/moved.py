"""A withheld file stays withheld under every name that the history has moved it to."""

from collections.abc import Sequence

from msgspec.structs import replace

from crossreview_hooks.change.diff import changed_files
from crossreview_hooks.change.moves import deletions_by_commit, edits_beside, newest_commits
from crossreview_hooks.change.objects import fetch_trees
from crossreview_hooks.change.records import EXECUTABLE, Change, FileChange
from crossreview_hooks.change.refs import resolve
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.change.trunk import Remotes, read_remotes
from crossreview_hooks.config.load import with_every_withhold_list, withheld_at
from crossreview_hooks.config.model import POLICY_FILE, Settings
from crossreview_hooks.patterns import is_excepted, matches, with_names, without_names
from crossreview_hooks.privacy.cache import recall, remember
from crossreview_hooks.privacy.tokens import find_common_tokens
from crossreview_hooks.privacy.withheld import is_credential_file, is_source_or_template
from crossreview_hooks.text import digest

# How many commits are read the first time. After that, only the new ones are.
_DEPTH = 10_000
_DEPTH_FOR_CREDENTIALS = 1000  # with no `withhold` setting
_NEARBY = 200  # commits, among which an earlier answer is looked for first

Origins = dict[str, str]  # for each later name of a file, the name under which it was withheld


def with_all_withheld(repo: Repo, change: Change, settings: Settings, remotes: Remotes | None = None) -> Settings:
    """The settings, withholding what any policy that bears on the change does, and wherever that has been moved.

    `remotes` is for a caller that has just read them.
    """
    if remotes is None:
        remotes = read_remotes(repo)
    settings = replace(settings, withhold=without_names(settings.withhold))
    settings = with_every_withhold_list(repo, remotes, change, settings)
    patterns = settings.withhold

    revisions = ["HEAD", "MERGE_HEAD"]
    if change.work and change.scope not in ("staged", "worktree"):
        revisions = [change.work[-1].id]
    names: set[str] = set()
    for tip in filter(None, resolve(repo, *revisions)):
        names.update(_origins_at(repo, tip, patterns))
    moved = [name for name in sorted(names) if not is_excepted(patterns, name)]
    return replace(settings, withhold=with_names(patterns, moved))


def _origins_at(repo: Repo, tip: str, patterns: tuple[str, ...]) -> Origins:
    """The answer is remembered, so that a replay costs one lookup, and a new commit one step."""
    committed: tuple[str, ...] = ()
    if patterns:
        committed = withheld_at(repo, [tip])
    topic = "moves " + digest(repr(patterns), repr(committed), str(repo.shallow))
    known = recall(repo, topic, [tip], Origins)
    if known:
        return known[tip]

    depth = _DEPTH if patterns else _DEPTH_FOR_CREDENTIALS
    for count in (_NEARBY, depth):
        commits = newest_commits(repo, tip, count)
        known = recall(repo, topic, commits, Origins)
        if known or len(commits) < count:
            break
    origins = {name: origin for earlier in known.values() for name, origin in earlier.items()}
    if known:
        commits = newest_commits(repo, tip, depth, list(known))
    if patterns:
        fetch_trees(repo, commits)
    origins = _History(repo, tip, patterns, committed).follow(commits[::-1], origins)
    if not any(find_common_tokens(repr(origins).encode())):  # a token in a name is never stored
        remember(repo, topic, {tip: origins})
    return origins


class _History:
    def __init__(self, repo: Repo, tip: str, patterns: tuple[str, ...], committed: tuple[str, ...]) -> None:
        """`committed` are the patterns in the tip's own policy file."""
        self._repo = repo
        self._tip = tip
        self._patterns = patterns
        self._committed = committed

    def follow(self, commits: Sequence[str], known: Origins) -> Origins:
        """Add the moves of these commits. Only one that deletes a withheld file is searched for renames."""
        origins = dict(known)
        deletions = deletions_by_commit(self._repo, commits)
        waiting = [commit for commit in commits if commit in deletions]
        # Commits are listed by date, so a file's second move may come before its first.
        while True:
            searched = set()
            for commit in waiting:
                if any(path in origins or self._is_withheld_by_name(path) for path in deletions[commit]):
                    origins |= self._moved_by(commit, origins)
                    searched.add(commit)
            if not searched:
                return origins
            waiting = [commit for commit in waiting if commit not in searched]

    def _is_withheld_by_name(self, path: str) -> bool:
        return matches(self._patterns, path) or is_credential_file(path)

    def _moved_by(self, commit: str, origins: Origins) -> Origins:
        moves = {}
        for file in changed_files(self._repo, f"{commit}^", commit):
            origin = origins.get(file.old_path, file.old_path)
            if file.moves_content and self._stays_withheld(file, origin):
                moves[file.path] = origin
        if not any(matches(self._committed, origin) for origin in moves.values()):
            return moves

        # Whoever wrote a pattern after the move knew the file's new name, and left it out.
        policies = [f"{commit}^", *edits_beside(self._repo, commit, self._tip, POLICY_FILE)]
        in_force = withheld_at(self._repo, policies)
        return {
            name: origin
            for name, origin in moves.items()
            if matches(in_force, origin) or not matches(self._committed, origin)
        }

    def _stays_withheld(self, file: FileChange, origin: str) -> bool:
        if self._is_withheld_by_name(file.path):
            return False  # there is nothing to add
        if matches(self._patterns, origin):
            return True
        # As with any credential file's name, the old one must not hide a program from review.
        return is_credential_file(origin) and file.mode != EXECUTABLE and not is_source_or_template(file.path)
