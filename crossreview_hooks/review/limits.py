"""Refuse a change that is too large, before it costs time or memory."""

from collections.abc import Sequence

from crossreview_hooks.change.diff import read_patches
from crossreview_hooks.change.git import Repo
from crossreview_hooks.change.history import MAX_LISTED
from crossreview_hooks.change.objects import sizes
from crossreview_hooks.change.records import Change, FileChange, Patch
from crossreview_hooks.errors import TooLargeError
from crossreview_hooks.settings.model import Settings
from crossreview_hooks.text import one_line

MAX_LINE_CHARS = 200_000  # a line cannot be split between prompts
MAX_SELECTED_BYTES = 50_000_000  # of diff with its context, to choose gates from


def too_many_commits(change: Change) -> bool:
    """Past this, commits are not even listed."""
    return max(len(change.commits), len(change.work)) > MAX_LISTED


def check_file_sizes(repo: Repo, files: Sequence[FileChange], settings: Settings) -> int:
    """Returns the least that the diff can weigh, judging by the sizes alone."""
    size = sizes(repo, (blob for file in files for blob in file.blobs))
    for file in files:
        if (largest := max((size.get(blob, 0) for blob in file.blobs), default=0)) > settings.max_file_kb * 1000:
            raise TooLargeError(
                f"{one_line(file.path)} is {largest // 1000:,} kB, and `max_file_kb` is {settings.max_file_kb:,}."
            )
    return sum(abs(size.get(file.blob or "", 0) - size.get(file.old_blob or "", 0)) for file in files)


def patches_within_limits(repo: Repo, files: Sequence[FileChange], settings: Settings, context: int) -> list[Patch]:
    limit = settings.max_diff_kb * 1000
    patches: list[Patch] = []
    if (weight := check_file_sizes(repo, files, settings)) <= limit:
        patches = read_patches(repo, files, context=context, max_bytes=min(limit * 20, MAX_SELECTED_BYTES))
        weight = sum(len(line.text) + 1 for patch in patches for line in patch.lines("+-"))
    if weight > limit:
        raise TooLargeError(
            f"The change is {weight // 1000:,} kB or more in {len(files):,} files, "
            f"and `max_diff_kb` is {settings.max_diff_kb:,}."
        )
    for patch in patches:
        for line in patch.lines("+- "):
            if len(line.text) > MAX_LINE_CHARS:
                place = f"{one_line(patch.file.path)}:{line.number}"
                raise TooLargeError(
                    f"{place} is a line of {len(line.text):,} characters; {MAX_LINE_CHARS:,} fit a prompt."
                )
    return patches
