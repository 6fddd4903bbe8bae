"""Which changed files need no reviewer, and why. In doubt, a file is reviewed."""

import posixpath
from collections.abc import Callable, Iterable, Sequence

from crossreview_hooks.change.diff import changed_files
from crossreview_hooks.change.git import Repo
from crossreview_hooks.change.objects import read_blobs, sizes
from crossreview_hooks.change.records import SUBMODULE, SYMLINK, FileChange
from crossreview_hooks.gates.names import BINARY, IMAGE, MINIFIED, PROSE, VENDORED, is_instruction_name, reason_in_name
from crossreview_hooks.patterns import matches
from crossreview_hooks.privacy.credentials import is_credential_file
from crossreview_hooks.settings.model import SHARED_DISMISSALS, Settings

WITHHELD = "withheld"  # begins the reason of every file that must never be sent
_PLAN_LOG, _CTX_FILE, _DISMISSALS = "plan log", "ctx file", "shared dismissals, which the report lists"
_EXECUTABLE = "100755"
_LARGEST_WHOLE = 16 << 20


def skip_reason_by_name(path: str, settings: Settings) -> str | None:
    """The reason that a name gives. `skipped_files` also knows when not to believe it."""
    return _withheld(path, settings) or _excluded(path, settings) or _needs_no_review(path, settings)


def is_withheld(path: str, settings: Settings) -> bool:
    return _withheld(path, settings) is not None


def files_between(repo: Repo, base: str, head: str, settings: Settings) -> tuple[FileChange, ...]:
    """The changed files. Nobody has read one that was prose or vendored, so under a new name it is new."""
    files: list[FileChange] = []
    for file in changed_files(repo, base, head):
        if file.status == "R" and _comes_into_review(file, settings):
            files += file.as_deletion_and_addition()
        else:
            files.append(file)
    return tuple(files)


def _comes_into_review(file: FileChange, settings: Settings) -> bool:
    if not skip_reason_by_name(file.old_path, settings) or skip_reason_by_name(file.path, settings):
        return False
    from crossreview_hooks.gates.kinds import kinds_of

    # What was withheld stays so, unless its new name makes it a program, which must not pass unread.
    return not is_withheld(file.old_path, settings) or bool(kinds_of(file.path) & {"code", "shell", "test"})


def is_bookkeeping(path: str, settings: Settings) -> bool:
    """A file that crossreview's own commands write to, and that is no part of the work."""
    return _needs_no_review(path, settings) in (_PLAN_LOG, _CTX_FILE, _DISMISSALS)


def may_hold_a_fix(reason: str) -> bool:
    """Whether a file skipped for this reason can still change how the program behaves."""
    return reason.startswith(("lock", "generated", VENDORED, "minified", "excluded"))


def skipped_files(repo: Repo, base_tree: str, files: Sequence[FileChange], settings: Settings) -> dict[str, str]:
    """Path to reason, for each file that needs no reviewer."""
    reasons: dict[str, str] = {}
    drawings, undecided = [], []
    for file in files:
        withheld = _withheld(file.path, settings) or _renamed_from_withheld(file, settings)
        if reason := withheld or _excluded(file.path, settings):
            reasons[file.path] = reason
        elif {file.mode, file.old_mode} & {SYMLINK, SUBMODULE}:
            continue
        elif not (reason := _believable_name(file, settings)):
            undecided.append(file)
        elif file.blob and reason != VENDORED and file.path.lower().endswith(".svg"):
            drawings.append(file)
        else:
            reasons[file.path] = reason
    reasons |= _plain_drawings(repo, drawings)
    reasons |= _huge_deletions(repo, undecided, settings)
    reasons |= _by_content(repo, [file for file in undecided if file.path not in reasons])
    reasons |= _by_attribute(repo, base_tree, [file for file in undecided if file.path not in reasons])
    return {file.path: reasons[file.path] for file in files if file.path in reasons}


def _withheld(path: str, settings: Settings) -> str | None:
    if matches(settings.withhold, path):
        return "withheld by the settings"
    return "withheld: credential file" if is_credential_file(path) else None


def _renamed_from_withheld(file: FileChange, settings: Settings) -> str | None:
    """The diff of a rename shows the old file's lines."""
    if file.old_path != file.path and _withheld(file.old_path, settings):
        return "withheld: renamed from a withheld file"
    return None


def _excluded(path: str, settings: Settings) -> str | None:
    return "excluded by the settings" if matches(settings.exclude, path) else None


def _needs_no_review(path: str, settings: Settings) -> str | None:
    name = posixpath.basename(path)
    if path == SHARED_DISMISSALS:
        return _DISMISSALS
    if name.upper() == "PLAN-REVIEW-LOG.MD":
        return _PLAN_LOG
    in_ctx = path.startswith(f"{posixpath.normpath(settings.ctx_dir)}/")
    if in_ctx and name.lower().endswith(".md") and not is_instruction_name(name):
        return _CTX_FILE
    reason = reason_in_name(path)
    if reason == PROSE and any(
        isinstance(g.always, tuple) and matches(g.always, path) for g in settings.gates.values()
    ):
        return None
    return reason


def _believable_name(file: FileChange, settings: Settings) -> str | None:
    reason = _needs_no_review(file.path, settings)
    if file.old_path != file.path and not _needs_no_review(file.old_path, settings):
        return None
    return None if _EXECUTABLE in (file.mode, file.old_mode) and reason != VENDORED else reason


def _huge_deletions(repo: Repo, files: Sequence[FileChange], settings: Settings) -> dict[str, str]:
    """Refusing these would leave no way to be rid of a dump that was committed by mistake."""
    deleted = [file for file in files if file.status == "D"]
    size = sizes(repo, (blob for file in deleted for blob in file.blobs))
    limit = settings.max_file_kb * 1000
    return {
        file.path: "deleted, and over `max_file_kb`" for file in deleted if size.get(file.old_blob or "", 0) > limit
    }


def _plain_drawings(repo: Repo, files: Sequence[FileChange]) -> dict[str, str]:
    if not files:
        return {}
    from crossreview_hooks.gates.contents import is_plain_svg

    plain = _passing(repo, [file.blob for file in files if file.blob], is_plain_svg)
    return {file.path: IMAGE for file in files if file.blob in plain}


def _passing(repo: Repo, blobs: Iterable[str], test: Callable[[bytes], bool]) -> set[str]:
    """The blobs that pass a test of their whole content. One too large to hold does not."""
    contents = read_blobs(repo, blobs, limit=_LARGEST_WHOLE)
    return {blob for blob, data in contents if len(data) < _LARGEST_WHOLE and test(data)}


def _by_content(repo: Repo, files: Sequence[FileChange]) -> dict[str, str]:
    """Both sides must give the reason, so that a change cannot hide a file by marking it."""
    if not files:
        return {}
    from crossreview_hooks.gates.contents import is_minified

    reasons = _said_by_side(repo, files, 0)
    files = [file for file in files if file.path in reasons]
    confirmed = _said_by_side(repo, files, -1)
    minified = {blob for file in files if confirmed.get(file.path) == MINIFIED for blob in file.blobs}
    partly_minified = minified - _passing(repo, minified, is_minified)
    return {
        file.path: reason
        for file in files
        if (reason := reasons[file.path]) == confirmed.get(file.path)
        and (reason == BINARY or (file.old_blob and not _changes_mode(file)))
        and partly_minified.isdisjoint(file.blobs)
    }


def _said_by_side(repo: Repo, files: Sequence[FileChange], side: int) -> dict[str, str]:
    """The reasons that the files' first (0) or last (-1) content gives, under both names of a renamed file."""
    from crossreview_hooks.gates.contents import HEAD_BYTES, reason_in_content

    owners: dict[str, list[FileChange]] = {}
    for file in files:
        owners.setdefault(file.blobs[side], []).append(file)
    reasons = {}
    for blob, head in read_blobs(repo, owners, limit=HEAD_BYTES):
        for file in owners[blob]:
            reason, *others = {reason_in_content(path, head) for path in {file.path, file.old_path}}
            if reason and not others:
                reasons[file.path] = reason
    return reasons


def _by_attribute(repo: Repo, base_tree: str, files: Sequence[FileChange]) -> dict[str, str]:
    if not (files := [file for file in files if not _changes_mode(file)]):
        return {}
    from crossreview_hooks.change.attributes import linguist_marks

    marks = linguist_marks(repo, base_tree, {path for file in files for path in (file.raw_path, file.raw_old_path)})
    return {
        file.path: f"{marks[file.raw_path]} (.gitattributes)"
        for file in files
        if file.raw_path in marks and file.raw_old_path in marks and not file.path.endswith(".gitattributes")
    }


def _changes_mode(file: FileChange) -> bool:
    return bool(file.blob and file.old_blob) and file.mode != file.old_mode
