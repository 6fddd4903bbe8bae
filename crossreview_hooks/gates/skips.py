"""Which changed files need no reviewer, and why. In doubt, a file is reviewed."""

import posixpath
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from msgspec.structs import replace

from crossreview_hooks.change.diff import changed_files
from crossreview_hooks.change.objects import read_blobs, scripts_among, sizes
from crossreview_hooks.change.records import EXECUTABLE, SUBMODULE, SYMLINK, FileChange
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.config.model import PLAN_LOG, SHARED_DISMISSALS, Settings
from crossreview_hooks.gates.borrowed import borrowed_files, may_be_vendored
from crossreview_hooks.gates.kinds import kinds_of
from crossreview_hooks.gates.skip_rules import (
    HEAD_BYTES,
    Skip,
    is_binary,
    is_instruction_name,
    is_laid_out_by_hand,
    is_minified,
    is_plain_svg,
    reason_in_content,
    reason_in_name,
)
from crossreview_hooks.patterns import is_excepted, matches, without_names
from crossreview_hooks.privacy.withheld import Withheld, could_name_a_script, is_credential_file

_LARGEST_WHOLE = 16 << 20  # bytes of one file that are held in memory to judge it
# Files that a machine or a model runs, or that say what is installed and how it behaves.
_PROGRAM_KINDS = {"code", "shell", "test", "template", "deploy", "dependencies", "instructions", "config", "tooling"}
_ENV_TEMPLATES = (".env.example", ".env.sample", ".env.template", ".env.dist")  # people copy them; nothing runs them


def files_between(repo: Repo, base: str, head: str, settings: Settings) -> tuple[FileChange, ...]:
    """The changed files. Nobody has read one that was prose or vendored, so under a new name it is new."""
    files: list[FileChange] = []
    for file in changed_files(repo, base, head):
        if file.status == "R" and _comes_into_review(file, settings):
            files += file.as_deletion_and_addition()
        else:
            files.append(file)
    return tuple(files)


def withheld_in(repo: Repo, files: Sequence[FileChange], settings: Settings) -> Withheld:
    """What is withheld from the review of these files."""
    by_name = Withheld(settings.withhold, scripts=_scripts_with_unlucky_names(repo, files))
    # The diff of a rename shows the old file's lines.
    renames = [file for file in files if file.status == "R" and any(name in by_name for name in file.names)]
    return Withheld(settings.withhold, frozenset(name for file in renames for name in file.names), by_name.scripts)


def skipped_files(repo: Repo, base: str, head: str, files: Sequence[FileChange], settings: Settings) -> dict[str, Skip]:
    """The reason for each file that needs no reviewer. The cheapest signs are tried first."""
    withheld = withheld_in(repo, files, settings)
    reasons: dict[str, Skip] = {}
    undecided = []
    for file in files:
        reason = _by_settings(file, withheld, settings)
        if reason:
            reasons[file.path] = reason
        elif file.mode == SUBMODULE or (file.old_mode == SUBMODULE and not file.blob):
            reasons[file.path] = Skip.SUBMODULE
        elif SYMLINK not in (file.mode, file.old_mode) and file.old_mode != SUBMODULE:
            undecided.append(file)

    signs: tuple[Callable[[list[FileChange]], dict[str, Skip]], ...] = (
        lambda files: _by_name(repo, files, settings),
        lambda files: borrowed_files(repo, base, head, files),
        lambda files: _huge_deletions(repo, files, settings),
        lambda files: _by_content(repo, files),
    )
    for sign in signs:
        reasons |= sign(undecided)
        undecided = [file for file in undecided if file.path not in reasons]
    return {file.path: reasons[file.path] for file in files if file.path in reasons}


def skip_reason_by_name(path: str, settings: Settings) -> Skip | None:
    """The reason that a name gives. `skipped_files` also knows when not to believe it."""
    is_withheld = matches(settings.withhold, path)
    if is_withheld and matches(without_names(settings.withhold), path):
        return Skip.WITHHELD
    if is_credential_file(path):
        return Skip.CREDENTIALS
    if is_withheld:
        return Skip.RENAMED_FROM_WITHHELD
    if matches(settings.exclude, path):
        return Skip.EXCLUDED
    return _kind_that_needs_no_review(path, settings)


def reason_to_leave_on_disk(path: str, file: Path, settings: Settings) -> Skip | None:
    """Why an untracked file need not be copied for a review. Prose and lock files are, for the reviewer to read."""
    if path.endswith("/"):
        return Skip.SUBMODULE
    if file.is_symlink():
        return None
    try:
        with open(file, "rb") as stream:
            head = stream.read(HEAD_BYTES)
    except FileNotFoundError:
        return None
    reason = skip_reason_by_name(path, settings)
    if reason == Skip.CREDENTIALS and could_name_a_script(path) and head.startswith(b"#!"):
        return None
    if reason and (reason.is_withheld or reason in (Skip.EXCLUDED, Skip.VENDORED)):
        return reason
    if reason in (Skip.IMAGE, Skip.BINARY) and b"\0" in head and not head.startswith(b"#!"):
        return reason
    if is_binary(path, head):
        return Skip.BINARY
    return None


def is_bookkeeping(path: str, settings: Settings) -> bool:
    reason = _kind_that_needs_no_review(path, settings)
    return reason is not None and reason.is_bookkeeping


def is_unread_program(repo: Repo, file: FileChange, reason: Skip, settings: Settings) -> bool:
    """Whether a withheld file was renamed to a program. It must not be sent, and must not pass unread either."""
    if reason != Skip.RENAMED_FROM_WITHHELD or not file.blob or file.mode == SUBMODULE:
        return False
    if skip_reason_by_name(file.path, replace(settings, withhold=without_names(settings.withhold))):
        return False
    if file.mode == EXECUTABLE:
        return True
    if file.path.endswith(_ENV_TEMPLATES):
        return False
    if kinds_of(file.path) & _PROGRAM_KINDS:
        return True
    return bool(scripts_among(repo, [file.blob]))


def _comes_into_review(file: FileChange, settings: Settings) -> bool:
    old_reason = skip_reason_by_name(file.old_path, settings)
    if not (old_reason or may_be_vendored(file.old_path)) or skip_reason_by_name(file.path, settings):
        return False
    if old_reason and old_reason.is_withheld and file.moves_content:
        return is_excepted(settings.withhold, file.path)  # otherwise what was withheld stays so
    return True


def _scripts_with_unlucky_names(repo: Repo, files: Sequence[FileChange]) -> frozenset[str]:
    suspects = [file for file in files if any(map(could_name_a_script, file.names))]
    script_blobs = scripts_among(repo, (blob for file in suspects for blob in file.blobs))
    scripts = [file for file in suspects if script_blobs.issuperset(file.blobs)]
    return frozenset(name for file in scripts for name in file.names if could_name_a_script(name))


def _by_settings(file: FileChange, withheld: Withheld, settings: Settings) -> Skip | None:
    if matches(without_names(settings.withhold), file.path):
        return Skip.WITHHELD
    if file.path in withheld:
        if is_credential_file(file.path):
            return Skip.CREDENTIALS
        return Skip.RENAMED_FROM_WITHHELD
    if matches(settings.exclude, file.path):
        return Skip.EXCLUDED
    return None


def _kind_that_needs_no_review(path: str, settings: Settings) -> Skip | None:
    name = posixpath.basename(path)
    if path == SHARED_DISMISSALS:
        return Skip.DISMISSALS
    if name.upper() == PLAN_LOG.upper():
        return Skip.PLAN_LOG
    in_ctx = path.startswith(f"{posixpath.normpath(settings.ctx_dir)}/")
    if in_ctx and name.lower().endswith(".md") and not is_instruction_name(name):
        return Skip.CTX_FILE
    reason = reason_in_name(path)
    if reason == Skip.PROSE and _has_a_gate_of_its_own(path, settings):
        return None
    return reason


def _has_a_gate_of_its_own(path: str, settings: Settings) -> bool:
    return any(isinstance(gate.always, tuple) and matches(gate.always, path) for gate in settings.gates.values())


def _by_name(repo: Repo, files: Sequence[FileChange], settings: Settings) -> dict[str, Skip]:
    """A name is not believed of an executable, of code that was renamed to it, or against the content."""
    reasons = {}
    drawings, bundles = {}, {}
    for file in files:
        reason = _kind_that_needs_no_review(file.path, settings)
        if not reason or not _kind_that_needs_no_review(file.old_path, settings):
            continue
        if EXECUTABLE in (file.mode, file.old_mode) and reason != Skip.VENDORED:
            continue
        reasons[file.path] = reason
        if file.blob and reason == Skip.IMAGE and file.path.lower().endswith(".svg"):
            drawings[file.path] = file.blob
        elif file.blob and reason == Skip.MINIFIED:
            bundles[file.path] = file.blob

    plain = _passing(repo, drawings.values(), is_plain_svg)
    heads = read_blobs(repo, bundles.values(), limit=HEAD_BYTES)
    believed = plain | {blob for blob, head in heads if not is_laid_out_by_hand(head)}
    for path, blob in (drawings | bundles).items():
        if blob not in believed:
            del reasons[path]
    return reasons


def _huge_deletions(repo: Repo, files: Sequence[FileChange], settings: Settings) -> dict[str, Skip]:
    """Refusing these would leave no way to be rid of a dump that was committed by mistake."""
    deleted = {file.path: file.old_blob for file in files if file.old_blob and not file.blob}
    size = sizes(repo, deleted.values())
    limit = settings.max_file_kb * 1000
    return {path: Skip.HUGE_DELETION for path, blob in deleted.items() if size.get(blob, 0) > limit}


def _by_content(repo: Repo, files: Sequence[FileChange]) -> dict[str, Skip]:
    """Both sides must give the reason, so that a change cannot hide a file by marking it."""
    said_now = _said_by(repo, [(file, file.blobs[-1]) for file in files])
    files = [file for file in files if file.path in said_now]
    said_before = _said_by(repo, [(file, file.blobs[0]) for file in files])
    reasons = {}
    for file in files:
        if _both_sides_agree(file, said_before.get(file.path), said_now[file.path]):
            reasons[file.path] = said_now[file.path]

    # So far only the start of each was read.
    bundles = [file for file in files if reasons.get(file.path) == Skip.MINIFIED]
    wholly_minified = _passing(repo, (blob for file in bundles for blob in file.blobs), is_minified)
    for file in bundles:
        if not wholly_minified.issuperset(file.blobs):
            del reasons[file.path]
    return reasons


def _both_sides_agree(file: FileChange, before: Skip | None, now: Skip) -> bool:
    if now == Skip.LFS:  # a pointer holds nothing to read, whatever it replaces
        return True
    if now == Skip.BINARY:
        return before in (Skip.BINARY, Skip.LFS)
    return now == before and file.old_blob is not None and not file.changes_mode


def _said_by(repo: Repo, contents: Sequence[tuple[FileChange, str]]) -> dict[str, Skip]:
    """The reason that each file's given blob shows, under both names if the file was renamed."""
    owners: dict[str, list[FileChange]] = {}
    for file, blob in contents:
        owners.setdefault(blob, []).append(file)
    reasons = {}
    for blob, head in read_blobs(repo, owners, limit=HEAD_BYTES):
        for file in owners[blob]:
            reason, *others = {reason_in_content(name, head) for name in file.names}
            if reason and not others:
                reasons[file.path] = reason
    return reasons


def _passing(repo: Repo, blobs: Iterable[str], test: Callable[[bytes], bool]) -> set[str]:
    """The blobs that pass a test of their whole content. One too large to hold does not."""
    contents = read_blobs(repo, blobs, limit=_LARGEST_WHOLE)
    return {blob for blob, data in contents if len(data) < _LARGEST_WHOLE and test(data)}
