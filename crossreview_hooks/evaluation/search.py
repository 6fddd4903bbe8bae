"""Find cases in a repository's history."""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from itertools import islice

from crossreview_hooks.change.diff import changed_files, line_counts, read_patches
from crossreview_hooks.change.objects import empty_tree
from crossreview_hooks.change.past import Logged, blame, commits_brought_by, paths_changed, read_log
from crossreview_hooks.change.records import Patch
from crossreview_hooks.change.refs import commit_named
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.change.trunk import read_remotes
from crossreview_hooks.config.model import Settings
from crossreview_hooks.errors import GitError
from crossreview_hooks.evaluation.cases import Case
from crossreview_hooks.evaluation.mentions import Mention, find_mentions, fixes_behaviour, is_revert
from crossreview_hooks.gates.kinds import kinds_of
from crossreview_hooks.gates.skips import skip_reason_by_name
from crossreview_hooks.regex import Regex

MOST_LINES = 2000  # a larger commit is an import or a sweep, and would cost as much as many cases
_MOST_LINES_TO_BLAME = 40  # in a larger fix, most lines are not the defect
_FIXES_TRIED = 10  # with blame, for each case that is wanted
_NEIGHBOURS_TRIED = 30  # for each ordinary commit
_BATCH = 200  # commits whose paths are listed at once
_LIKE_SIZE = math.log(1.5)
_PROGRAMS = {"code", "shell", "sql", "template"}  # a setting or a version is mostly changed because the world has
_COMMENT_MARKS = ("//", "# ", "/*", "* ", "-- ", "<!--")
_NAME_IN_ADDRESS = Regex(r"[\w.-]+")


def find_cases(repo: Repo, settings: Settings, limit: int, ordinary: int) -> list[Case]:
    """Up to `limit` regressions and then up to `ordinary` other commits, each newest first, from HEAD's history."""
    tip = commit_named(repo, "HEAD")
    if not tip:
        return []
    history = _History(repo, settings, read_log(repo, tip))
    mentions = find_mentions(history.log, own_names(repo))

    regressions = _preferring_sure_ones(_named(history, mentions), limit)
    if len(regressions) < limit:
        regressions += _blamed(history, regressions, limit - len(regressions))
    regressions.sort(key=lambda case: history.positions[case.commit])

    suspects = {mention.of for mention in mentions} | {mention.by for mention in mentions if mention.evidence}
    for case in regressions:
        for known in filter(None, (case.commit, case.fix)):
            brought = commits_brought_by(repo, history.log[history.positions[known]])
            suspects.update(history.positions[commit] for commit in brought)
    return regressions + _ordinary(history, regressions, suspects, ordinary)


def own_names(repo: Repo) -> set[str]:
    """What a link may call this repository: its folder's name, or any part of a remote's address."""
    remotes = read_remotes(repo)
    addresses = [repo.root.name, *(remotes.config[f"remote.{remote}.url"] for remote in remotes.branches)]
    return {name.removesuffix(".git") for name in _NAME_IN_ADDRESS.findall(" ".join(addresses).lower())}


class _History:
    """The log, and what each commit changes. A commit is known by its position in the log."""

    def __init__(self, repo: Repo, settings: Settings, log: list[Logged]) -> None:
        self.repo = repo
        self.log = log
        self.positions = {commit.id: position for position, commit in enumerate(log)}
        self._lines: dict[int, dict[str, int]] = {}
        self._paths: dict[str, list[str]] = {}
        self._is_sent = cache(lambda path: not skip_reason_by_name(path, settings))

    def lines(self, position: int) -> dict[str, int]:
        """The number of changed lines in each file that a reviewer would be sent."""
        if position not in self._lines:
            self._lines[position] = self._count_lines(position)
        return self._lines[position]

    def size(self, position: int) -> int:
        return sum(self.lines(position).values())

    def is_reviewable(self, position: int) -> bool:
        return 0 < self.size(position) <= MOST_LINES

    def changes_more_than_tests(self, position: int) -> bool:
        return any("test" not in kinds_of(path) for path in self.lines(position))

    def is_copy(self, position: int, original: int) -> bool:
        """Whether the two make the same edits, as a cherry-pick does."""
        return self.lines(position) == self.lines(original) and self._edits(position) == self._edits(original)

    def patches(self, position: int, paths: Collection[str]) -> list[Patch]:
        """Raises GitError in a partial clone that cannot download the files."""
        files = changed_files(self.repo, self._parent(position), self.log[position].id)
        return list(read_patches(self.repo, [file for file in files if file.path in paths], context=0))

    def _edits(self, position: int) -> list[tuple[str, str]]:
        patches = self.patches(position, self.lines(position))
        return [(sign, line.text) for patch in patches for sign in ("-", "+") for line in patch.lines(sign)]

    def _parent(self, position: int) -> str:
        parents = self.log[position].parents
        return parents[0] if parents else empty_tree(self.repo)

    def _count_lines(self, position: int) -> dict[str, int]:
        commit = self.log[position]
        if self.repo.shallow and not commit.parents:
            return {}
        # Counting takes a git process for each commit, so long runs of documents or data are passed over by name.
        if commit.id not in self._paths:
            first = position - position % _BATCH
            self._paths |= paths_changed(self.repo, self.log[first : first + _BATCH])
        if not any(map(self._is_sent, self._paths[commit.id])):
            return {}
        try:
            counts = line_counts(self.repo, self._parent(position), commit.id)
        except GitError:  # a partial clone that cannot download the files
            return {}
        return {path: sum(count) for path, count in counts.items() if self._is_sent(path)}


def _named(history: _History, mentions: Sequence[Mention]) -> Iterator[Case]:
    """Newest first. Of several fixes for one commit, the first that says what was wrong is taken, and else a revert."""
    accusations = [mention for mention in mentions if mention.evidence]
    accusations.sort(key=lambda mention: (mention.of, mention.evidence != "named", -mention.by))
    taken = set()
    for by, of, evidence in accusations:
        puts_work_back = evidence != "named" and is_revert(history.log[of])
        if of in taken or puts_work_back:
            continue
        if history.is_reviewable(of) and history.changes_more_than_tests(by):
            taken.add(of)
            yield Case(commit=history.log[of].id, fix=history.log[by].id, evidence=evidence)


def _preferring_sure_ones(cases: Iterator[Case], limit: int) -> list[Case]:
    """The first cases. Bare reverts can be most of them, so they get a quarter of the places unless more are free."""
    chosen: list[Case] = []
    spare = []
    places_for_less_sure = math.ceil(limit / 4)
    while len(chosen) < limit:
        case = next(cases, None)
        if not case:
            break
        if not case.is_less_sure:
            chosen.append(case)
        elif places_for_less_sure:
            chosen.append(case)
            places_for_less_sure -= 1
        else:
            spare.append(case)
    return [*chosen, *spare][:limit]


def _blamed(history: _History, known: Sequence[Case], wanted: int) -> list[Case]:
    """Cases from the newest fixes that name no cause."""
    known_fixes = {case.fix for case in known}
    fixes = (
        position
        for position, commit in enumerate(history.log)
        if len(commit.parents) == 1 and commit.id not in known_fixes and fixes_behaviour(commit.subject)
    )
    taken = {case.commit for case in known}
    cases: list[Case] = []
    for fix in islice(fixes, wanted * _FIXES_TRIED):
        cause = _author_of_fixed_lines(history, fix)
        if cause and cause not in taken and history.is_reviewable(history.positions[cause]):
            taken.add(cause)
            cases.append(Case(commit=cause, fix=history.log[fix].id, evidence="blame"))
        if len(cases) == wanted:
            break
    return cases


def _author_of_fixed_lines(history: _History, position: int) -> str | None:
    """The commit that wrote most of the lines that a fix changes or removes. A fix that only adds lines has none."""
    repo, fix = history.repo, history.log[position]
    paths = [path for path in history.lines(position) if kinds_of(path) & _PROGRAMS]
    if not 0 < sum(history.lines(position)[path] for path in paths) <= _MOST_LINES_TO_BLAME:
        return None
    authors: Counter[str] = Counter()
    try:
        for patch in history.patches(position, paths):
            removed = [line.number for line in patch.lines("-") if _says_something(line.text)]
            if removed:
                authors.update(blame(repo, fix.parents[0], patch.file.raw_old_path, removed))
    except GitError:  # a partial clone that cannot download the files
        return None
    for author, count in authors.most_common(1):
        if count * 2 > authors.total():
            return author
    return None


def _says_something(line: str) -> bool:
    return any(map(str.isalnum, line)) and not line.lstrip().startswith(_COMMENT_MARKS)


def _ordinary(history: _History, regressions: Sequence[Case], suspects: set[int], wanted: int) -> list[Case]:
    """For each regression in turn, a commit of about its time and size. With no regression, the newest commits."""
    free = [
        position
        for position, commit in enumerate(history.log)
        if position not in suspects and len(commit.parents) == 1 and not is_revert(commit)
    ]
    chosen = []
    if not regressions:
        chosen = list(islice(filter(history.is_reviewable, free), wanted))
    flawed = [history.positions[case.commit] for case in regressions]
    while flawed and len(chosen) < wanted:
        match = _most_alike(history, flawed[len(chosen) % len(flawed)], free)
        if match is None:
            break
        free.remove(match)
        if not any(history.is_copy(match, regression) for regression in flawed):
            chosen.append(match)
    return [Case(commit=history.log[position].id) for position in sorted(chosen)]


def _most_alike(history: _History, regression: int, free: Sequence[int]) -> int | None:
    nearest_first = sorted(free, key=lambda position: abs(position - regression))
    differences = {}
    for position in islice(filter(history.is_reviewable, nearest_first), _NEIGHBOURS_TRIED):
        differences[position] = abs(math.log(history.size(position) / history.size(regression)))
        if differences[position] <= _LIKE_SIZE:
            break
    return min(differences, key=differences.__getitem__, default=None)
