"""The forms of files that a reviewer is shown, as blobs in our own store, so that git can compare them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from crossreview_hooks.change.objects import read_blobs
from crossreview_hooks.change.records import SUBMODULE, FileChange
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.privacy.blobs import masked_blobs, write_masked
from crossreview_hooks.privacy.known import KnownSecrets
from crossreview_hooks.view.readable import is_notebook, readable


class FileVersion(NamedTuple):
    """One content of one file. The path is part of it, because a notebook is known by its name."""

    path: str
    blob: str


def shown_blobs(repo: Repo, versions: Iterable[FileVersion], known: KnownSecrets) -> dict[FileVersion, str]:
    """The blob that holds each version's readable and masked form. For most files that is their own."""
    decoded = readable_blobs(repo, versions, known)
    masked = masked_blobs(repo, [blob for version, blob in decoded.items() if blob == version.blob])
    return {version: masked.get(blob, blob) for version, blob in decoded.items()}


def readable_blobs(
    repo: Repo, versions: Iterable[FileVersion], known: KnownSecrets | None = None
) -> dict[FileVersion, str]:
    """As `shown_blobs`, but a file that is readable as it stands is not masked, so these are never to be sent."""
    paths: dict[str, list[str]] = {}
    for version in dict.fromkeys(versions):
        paths.setdefault(version.blob, []).append(version.path)
    decoded = {}
    for blob, data in read_blobs(repo, paths):
        for path in paths[blob]:
            text = readable(path, data)
            form = blob
            repeats = known.places_in(text) if known else []
            if repeats or text != data:
                form = write_masked(repo, text, repeats)
            decoded[FileVersion(path, blob)] = form
    return decoded


def notebooks_with_the_same_cells(repo: Repo, files: Iterable[FileChange]) -> list[str]:
    """The paths of those that were only run again."""
    notebooks = [file for file in files if file.status == "M" and is_notebook(file.path) and not file.changes_mode]
    cells = with_forms(notebooks, readable_blobs(repo, versions_of(notebooks)))
    return [file.path for file in cells if file.blob == file.old_blob]


def versions_of(files: Iterable[FileChange]) -> list[FileVersion]:
    """The old and new sides that have content in this repository."""
    versions = []
    for file in files:
        if file.old_blob and file.old_mode != SUBMODULE:
            versions.append(FileVersion(file.old_path, file.old_blob))
        if file.blob and file.mode != SUBMODULE:
            versions.append(FileVersion(file.path, file.blob))
    return versions


def with_forms(files: Sequence[FileChange], forms: Mapping[FileVersion, str]) -> list[FileChange]:
    """The files, with other blobs in place of their own."""
    replaced = []
    for file in files:
        old_blob = file.old_blob and forms.get(FileVersion(file.old_path, file.old_blob), file.old_blob)
        blob = file.blob and forms.get(FileVersion(file.path, file.blob), file.blob)
        replaced.append(replace(file, old_blob=old_blob, blob=blob))
    return replaced
