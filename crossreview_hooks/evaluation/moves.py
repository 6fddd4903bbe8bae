"""Follow files that have moved to a withheld place back to the names that they had at the time of a case."""

from collections.abc import Iterable

from msgspec.structs import replace

from crossreview_hooks.change.diff import changed_files, files_by_commit
from crossreview_hooks.change.past import commits_since
from crossreview_hooks.change.records import Change, FileChange
from crossreview_hooks.change.refs import commit_named
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.config.model import Settings
from crossreview_hooks.patterns import any_of, exactly, matches
from crossreview_hooks.privacy.moved import with_all_withheld


class Moves:
    """The renames in one repository. Each commit is read once, however many cases it follows."""

    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        self._made_by: dict[str, list[FileChange]] = {}
        self._since: dict[str, list[FileChange]] = {}

    def withholding(self, commit: str, change: Change, settings: Settings) -> Settings:
        """With all that is withheld from this commit's change, by its own trees, the trunks or a later move."""
        settings = with_all_withheld(self._repo, change, settings)
        if not settings.withhold:
            return settings
        old_names = set()
        for move in self._moves_since(commit):
            is_now_withheld = move.path in old_names or matches(settings.withhold, move.path)
            if is_now_withheld and not matches(settings.withhold, move.old_path):
                old_names.add(move.old_path)
        return replace(settings, withhold=any_of(settings.withhold, tuple(map(exactly, sorted(old_names)))))

    def _moves_since(self, commit: str) -> list[FileChange]:
        """Newest first. They are read commit by commit, since a file that moved may have been rewritten since."""
        if commit in self._since:
            return self._since[commit]
        later = commits_since(self._repo, commit)
        unread = [one for one in later if one not in self._made_by]
        changes = files_by_commit(self._repo, unread)
        for one in unread:
            self._made_by[one] = _renames(changes.get(one, []))

        # Only the two ends show a move that was made in two commits, as a copy and a deletion.
        today = commit_named(self._repo, "HEAD") or commit
        moves = _renames(changed_files(self._repo, commit, today))
        for one in later:
            moves += self._made_by[one]
        self._since[commit] = moves
        return moves


def _renames(files: Iterable[FileChange]) -> list[FileChange]:
    return [file for file in files if file.old_path != file.path]
