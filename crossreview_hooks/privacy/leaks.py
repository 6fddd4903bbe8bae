"""The secrets that a change publishes: in its net diff, in any of its commits, or in a message or a note."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from crossreview_hooks.change.diff import changed_files, files_by_commit
from crossreview_hooks.change.history import list_commits
from crossreview_hooks.change.objects import empty_tree, first_bytes, is_object_id, read_blobs, write_blob
from crossreview_hooks.change.records import SUBMODULE, SYMLINK, Change, FileChange
from crossreview_hooks.change.refs import merge_base, messages, resolve
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.config.model import Settings
from crossreview_hooks.privacy.blobs import Scan
from crossreview_hooks.privacy.cache import recall, remember
from crossreview_hooks.privacy.contents import SNIFFED_BYTES, Contents
from crossreview_hooks.privacy.findings import (
    Leak,
    Secret,
    describe,
    describe_history,
    message_of,
    read_secrets,
    stable_id,
)
from crossreview_hooks.privacy.mask import mask_text
from crossreview_hooks.privacy.policy import COMMIT_MESSAGE, FILE_NAME, TAG_MESSAGE, Effect, effect_of
from crossreview_hooks.privacy.scan import Hit, find_secrets_in_message
from crossreview_hooks.privacy.tokens import find_common_tokens
from crossreview_hooks.privacy.values import WHOLE_FILE, Grade
from crossreview_hooks.records import Dismissal, TrackedFinding
from crossreview_hooks.text import plural

LONG_HISTORY = 50  # commits. With more, or with secrets in many, the old ones share one finding.
_MANY_COMMITS_WITH_SECRETS = 10
_RECENT_COMMITS = 10  # whose secrets are still listed one by one, since a rebase can take them out
_MOST_RECENT_SECRETS = 5
_MOST_NOTES = 3
_COMMITS_AT_ONCE = 1000  # what was found is saved after each batch, so an interrupted scan goes on from there


class Leaks(NamedTuple):
    findings: tuple[TrackedFinding, ...]  # each blocks unless it is dismissed
    notes: tuple[TrackedFinding, ...]
    notices: tuple[str, ...]
    unscanned: dict[str, str]  # a path, and why
    oversize_text: frozenset[str]  # those of the unscanned that are text, and in git itself


def find_leaks(
    repo: Repo,
    change: Change,
    files: Sequence[FileChange],
    settings: Settings,
    dismissals: Mapping[str, Dismissal] | None = None,
    mask: Callable[[bytes], bytes] = lambda text: text,
) -> Leaks:
    """`files` are those of the change's net diff. Commits that one of the `dismissals` accepts are not scanned.

    `mask` hides more in the rest of each secret's line, which its finding quotes.
    """
    dismissals = dismissals or {}
    search = LeakSearch(repo, settings.max_file_kb)
    # A shared dismissal is anybody's text, and a name such as HEAD would accept every commit to come.
    accepted = [one.history for one in dismissals.values() if one.history and is_object_id(one.history)]
    commits = _not_accepted(repo, change.commits, accepted)
    notices = []
    if len(commits) < len(change.commits):
        count = plural(len(change.commits) - len(commits), "commit")
        notices.append(f"The secret scan left out {count} of history that a dismissal has accepted.")

    search.scan_new_sides(files)
    net = search.added(files)
    history = search.in_commits(commits)
    tagged = _in_tags(repo, change.tags)
    commented = {leak.fingerprint for leak in (*net, *history, *tagged) if leak.is_commented}
    if commented:
        notices.append(f"Comments cleared {plural(len(commented), 'value')} that the secret scan found.")

    leaks = _combined(search, change, commits, _uncommented(net), _uncommented(history), accepted)
    leaks += _uncommented(tagged)
    secrets = read_secrets(repo, [leak for leak in leaks if leak.blocks or leak.in_head])
    if secrets:
        secrets, list_notices = _not_cleared(search, change, settings, secrets)
        notices += list_notices
    secrets = [secret._replace(before=mask(secret.before), after=mask(secret.after)) for secret in secrets]

    findings = _findings(repo, commits, [secret for secret in secrets if secret.leak.blocks], dismissals)
    for_show = _one_for_each_file(secret for secret in secrets if not secret.leak.blocks)
    listed = _MOST_NOTES if len(commits) <= LONG_HISTORY else 0
    if len(for_show) > listed:
        count = plural(len(for_show), "file")
        notices.append(f"The secret scan found keys or tokens in {count} among tests and examples. They do not block.")
    notes = describe(for_show[:listed])
    return Leaks(tuple(findings), tuple(notes), tuple(notices), search.unscanned, frozenset(search.oversize_text))


class LeakSearch:
    """Finds what files and commits add. It keeps the scans that it has made, and notes what it could not read."""

    def __init__(self, repo: Repo, max_file_kb: int) -> None:
        self.repo = repo
        self.unscanned: dict[str, str] = {}
        self.oversize_text: set[str] = set()
        self._contents = Contents(repo, max_file_kb)
        self._scans: dict[str, Scan] = {}

    def scan(self, blobs: Iterable[str | None]) -> None:
        new = [blob for blob in blobs if blob and blob not in self._scans]
        self._scans |= self._contents.scan(new)

    def scan_new_sides(self, files: Sequence[FileChange]) -> None:
        self.scan(map(_new_blob, files))
        for file in files:
            blob = _new_blob(file)
            if not blob or not self._scans[blob].unread:
                continue
            self.unscanned[file.path] = self._scans[blob].unread
            if not self._scans[blob].pointer and b"\0" not in first_bytes(self.repo, blob, SNIFFED_BYTES):
                self.oversize_text.add(file.path)

    def hits(self, blob: str | None) -> tuple[Hit, ...]:
        if not blob:
            return ()
        return self._scans[blob].hits

    def added(self, files: Sequence[FileChange], commit: str | None = None) -> list[Leak]:
        """The secrets that these scanned files hold now, and neither held before nor took over from one another."""
        suspects = self._in_new_names(files, commit)
        for file in files:
            blob = _new_blob(file)
            if blob:
                hits = [hit for hit in self.hits(blob) if file.mode != SYMLINK or hit.rule != WHOLE_FILE]
                suspects += _leaks_among(hits, file.path, blob, commit)
        if not suspects:
            return []
        self.scan(map(_old_blob, files))
        before = {file.path: self._fingerprints(_old_blob(file)) for file in files}
        before[FILE_NAME] = set()
        moved = set()
        for file in files:
            moved |= before[file.path] - self._fingerprints(_new_blob(file))
        return [
            leak for leak in suspects if leak.fingerprint not in before[leak.path] and leak.fingerprint not in moved
        ]

    def in_commits(self, commits: Sequence[str]) -> list[Leak]:
        """What each commit adds, in their order. The answer is remembered, so that a replay costs one lookup."""
        known = recall(self.repo, "commit", commits, list[Leak])
        new = [commit for commit in commits if commit not in known]
        for start in range(0, len(new), _COMMITS_AT_ONCE):
            known |= self._scan_commits(new[start : start + _COMMITS_AT_ONCE])
        return [leak for commit in commits for leak in known[commit]]

    def not_held_by(self, revisions: Sequence[str], leaks: Sequence[Leak]) -> list[Leak]:
        """The leaks that none of the revisions has in the same file."""
        paths = sorted({leak.path for leak in leaks if not leak.in_message})
        places = [(revision, path) for revision in revisions for path in paths]
        if not places:
            return list(leaks)
        blobs = resolve(self.repo, *(f"{revision}:{path}" for revision, path in places))
        self.scan(blobs)
        held = set()
        for (_, path), blob in zip(places, blobs, strict=True):
            held |= {(path, fingerprint) for fingerprint in self._fingerprints(blob)}
        return [leak for leak in leaks if leak.key not in held]

    def allowed_in(self, revision: str, paths: Iterable[str]) -> set[tuple[str, str]]:
        """The path and fingerprint of each value that a comment clears in these files."""
        names = sorted(paths)
        blobs = resolve(self.repo, *(f"{revision}:{path}" for path in names))
        self.scan(blobs)
        allowed = set()
        for path, blob in zip(names, blobs, strict=True):
            allowed |= {(path, hit.fingerprint) for hit in self.hits(blob) if hit.allowed}
        return allowed

    def _in_new_names(self, files: Sequence[FileChange], commit: str | None) -> list[Leak]:
        """A slip in a shell can name a file after a token. Only a vendor's shape counts, as many names look random."""
        new_names = b"\n".join(file.raw_path for file in files if file.status in ("A", "R"))
        tokens = [token for token in find_common_tokens(new_names) if token.grade == Grade.CERTAIN]
        if not tokens:
            return []
        old_names = b"\n".join(file.raw_old_path for file in files if file.status != "A")
        values = {token.value for token in tokens} - {token.value for token in find_common_tokens(old_names)}
        blob = write_blob(self.repo, b"\n".join(sorted(values)))  # a finding is read from an object
        self.scan([blob])
        return _leaks_among(self.hits(blob), FILE_NAME, blob, commit)

    def _fingerprints(self, blob: str | None) -> set[str]:
        return {hit.fingerprint for hit in self.hits(blob)}

    def _scan_commits(self, commits: Sequence[str]) -> dict[str, list[Leak]]:
        files = files_by_commit(self.repo, commits)
        self.scan_new_sides([file for changed in files.values() for file in changed])
        found = {}
        complete = {}
        for commit, content in read_blobs(self.repo, commits):
            changed = files.get(commit, [])
            leaks = self.added(changed, commit)
            # What a merge takes from another parent is that parent's doing.
            leaks = self.not_held_by(_header_values(content, b"parent")[1:], leaks)
            leaks += _leaks_among(find_secrets_in_message(message_of(content)), COMMIT_MESSAGE, commit, commit)
            found[commit] = leaks
            paths = {leak.path for leak in leaks}
            has_a_secret_name = FILE_NAME in paths or any(mask_text(path) != path for path in paths)  # never stored
            # Git LFS may prune the file that a finding is read from, or download one that was not scanned.
            is_from_lfs = any(self._scans[leak.source].pointer for leak in leaks if not leak.in_message)
            if not (has_a_secret_name or is_from_lfs or any(file.path in self.unscanned for file in changed)):
                complete[commit] = leaks
        remember(self.repo, "commit", complete)
        return found


def _not_cleared(
    search: LeakSearch, change: Change, settings: Settings, secrets: list[Secret]
) -> tuple[list[Secret], list[str]]:
    """The secrets that no allow-list clears, and notices about the lists."""
    from crossreview_hooks.privacy.allowlists import without_allowed  # 2 ms, which a clean replay is spared

    secrets, notices = without_allowed(search.repo, change.head, settings, secrets)
    if not secrets or settings.policy_from:
        return secrets, notices
    later = _later_commit(search.repo, change)
    if not later:
        return secrets, notices
    commented = search.allowed_in(later, {secret.path for secret in secrets})
    secrets = [secret for secret in secrets if secret.leak.key not in commented]
    secrets, later_notices = without_allowed(search.repo, later, settings, secrets)
    return secrets, list(dict.fromkeys([*notices, *later_notices]))


def _later_commit(repo: Repo, change: Change) -> str | None:
    """The commit that is checked out, if it builds on what is pushed. Nobody can add a comment to an old tag."""
    if change.scope != "push" or not change.commits:
        return None
    tip = change.commits[-1]
    (current,) = resolve(repo, "HEAD")
    if current and current != tip and merge_base(repo, tip, current) == tip:
        return current
    return None


def _not_accepted(repo: Repo, commits: Sequence[str], accepted: Sequence[str]) -> Sequence[str]:
    if not commits or not accepted:
        return commits
    later = {commit.id for commit in list_commits(repo, commits, accepted)}
    return [commit for commit in commits if commit in later]


def _combined(
    search: LeakSearch,
    change: Change,
    commits: Sequence[str],
    net: list[Leak],
    history: list[Leak],
    accepted: Sequence[str],
) -> list[Leak]:
    """Each secret once, where it stands now, with the commit that adds it."""
    if not history and not net:
        return []
    ours = {*commits, *(commit.id for commit in change.work)}
    parents = [row.split() for row in messages(search.repo, commits, "%P")]
    merged_in = {parent for row in parents for parent in row[1:] if parent not in ours}
    # The change's base says what was reviewed. Only these commits say what the destination has.
    unseen = set(commits)
    published = list(dict.fromkeys(parent for row in parents for parent in row if parent not in unseen))

    leaks = {leak.key: leak for leak in search.not_held_by([*merged_in, *accepted], net)}
    history = _unpublished(search, published, history)
    if history:
        start = published[0] if published else empty_tree(search.repo)
        for leak in _as_they_stand(search, history, changed_files(search.repo, start, change.head)):
            if leak.key not in leaks or not leaks[leak.key].commit:
                leaks[leak.key] = leak
    return list(leaks.values())


def _unpublished(search: LeakSearch, published: Sequence[str], history: Sequence[Leak]) -> list[Leak]:
    """The leaks that the published commits did not have before them.

    On a fork, upstream's commits are left out even if they build on ours. What they have from us is still ours.
    """
    new = set(search.not_held_by(published, history))
    held_commits = {leak.commit for leak in history if leak.commit and leak not in new}
    if not held_commits:
        return list(history)
    later = {commit.id for commit in list_commits(search.repo, held_commits, published)}
    return [leak for leak in history if leak in new or leak.commit not in later]


def _as_they_stand(search: LeakSearch, history: Sequence[Leak], files: Sequence[FileChange]) -> Iterable[Leak]:
    """Follow the commits' leaks to the head. `files` are all that the commits change."""
    search.scan(map(_new_blob, files))
    standing = {leak.key: leak for leak in _uncommented(search.added(files))}
    committed = {leak.key for leak in history}
    renamed = {leak.fingerprint: leak for key, leak in standing.items() if key not in committed}
    # An allow comment usually comes a commit after the false alarm, so the head has the last word.
    cleared = {hit.fingerprint for file in files for hit in search.hits(_new_blob(file)) if hit.allowed}
    for leak in history:
        now = standing.get(leak.key) or renamed.get(leak.fingerprint)
        if leak.in_message:
            yield replace(leak, in_head=False)
        elif now:
            has_changed = (now.path, now.source) != (leak.path, leak.source)
            as_added = leak if has_changed else None
            yield replace(now, commit=leak.commit, as_added=as_added)
        elif leak.fingerprint not in cleared:
            yield replace(leak, in_head=False)


def _in_tags(repo: Repo, tags: Sequence[str]) -> list[Leak]:
    leaks = []
    while tags:
        inner_tags = []
        for tag, content in read_blobs(repo, tags):
            leaks += _leaks_among(find_secrets_in_message(message_of(content)), TAG_MESSAGE, tag, None)
            if _header_values(content, b"type") == ["tag"]:
                inner_tags += _header_values(content, b"object")
        tags = inner_tags
    return leaks


def _findings(
    repo: Repo, commits: Sequence[str], secrets: list[Secret], dismissals: Mapping[str, Dismissal]
) -> list[TrackedFinding]:
    """A finding for each secret, except that those of a long history share one."""
    committed = [secret for secret in secrets if secret.leak.commit]
    commits_with_secrets = {secret.leak.commit for secret in committed}
    if len(commits) <= LONG_HISTORY and len(commits_with_secrets) <= _MANY_COMMITS_WITH_SECRETS:
        return describe(secrets)

    dismissed_paths = {dismissal.path for dismissal in dismissals.values()}
    open_secrets = []
    for secret in committed:
        may_be_dismissed = not dismissed_paths.isdisjoint(("", secret.path))  # an id can take 20 ms to work out
        if not (may_be_dismissed and stable_id([secret]) in dismissals):
            open_secrets.append(secret)
    if len(open_secrets) < 2:
        return describe(secrets)

    tip = commits[-1]
    (last_old,) = resolve(repo, f"{tip}~{_RECENT_COMMITS}")
    recent = set(commits)
    if last_old:
        recent = set(_not_accepted(repo, commits, [last_old]))
    old = [secret for secret in open_secrets if secret.leak.commit not in recent]
    if not last_old or len(open_secrets) - len(old) > _MOST_RECENT_SECRETS:
        last_old = tip
        old = open_secrets
    if len(old) < 2:
        return describe(secrets)
    grouped = {secret.leak.key for secret in old}
    return [describe_history(old, last_old), *describe(one for one in secrets if one.leak.key not in grouped)]


def _leaks_among(hits: Iterable[Hit], path: str, source: str, commit: str | None) -> list[Leak]:
    """One leak for each secret that is likely enough to be real, given the kind of file."""
    places: dict[str, list[Hit]] = {}
    blocking = set()
    commented = {}
    for hit in hits:
        if hit.allowed and effect_of(hit._replace(allowed=False), path) is Effect.BLOCK:
            commented[hit.fingerprint] = Leak(path, source, (hit,), blocks=False, commit=commit, is_commented=True)
        effect = effect_of(hit, path)
        if effect is not Effect.NONE:
            places.setdefault(hit.fingerprint, []).append(hit)
        if effect is Effect.BLOCK:
            blocking.add(hit.fingerprint)
    leaks = [Leak(path, source, tuple(found), secret in blocking, commit) for secret, found in places.items()]
    return leaks + [leak for secret, leak in commented.items() if secret not in blocking]


def _uncommented(leaks: Iterable[Leak]) -> list[Leak]:
    return [leak for leak in leaks if not leak.is_commented]


def _one_for_each_file(secrets: Iterable[Secret]) -> list[Secret]:
    first: dict[str, Secret] = {}
    for secret in secrets:
        first.setdefault(secret.path, secret)
    return list(first.values())


def _header_values(commit_or_tag: bytes, field: bytes) -> list[str]:
    lines = commit_or_tag.partition(b"\n\n")[0].split(b"\n")
    return [line.partition(b" ")[2].decode() for line in lines if line.startswith(field + b" ")]


def _new_blob(file: FileChange) -> str | None:
    if file.mode != SUBMODULE and file.blob != file.old_blob:
        return file.blob
    return None


def _old_blob(file: FileChange) -> str | None:
    if file.old_mode != SUBMODULE and file.blob != file.old_blob:
        return file.old_blob
    return None
