"""Under `policy_from` a change cannot withhold its code. It may still add private data together with its entry."""

from pathlib import PurePosixPath

from crossreview_hooks.change.diff import changed_files
from crossreview_hooks.change.objects import scripts_among
from crossreview_hooks.change.records import EXECUTABLE, SUBMODULE, SYMLINK, Change, FileChange
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.config.load import withheld_at
from crossreview_hooks.patterns import exactly, matches
from crossreview_hooks.privacy.withheld import BUILD_SCRIPTS
from crossreview_hooks.text import word_set

# Tables, logs and documents, which are neither run nor read as settings.
_DATA_SUFFIXES = word_set("""
    csv tsv psv jsonl ndjson log dump eml mbox vcf xls xlsx ods doc docx odt pdf parquet avro sqlite sqlite3 db
""")


def data_withheld_by(repo: Repo, change: Change) -> tuple[str, ...]:
    """A pattern for each of the change's data files that its own policy withholds."""
    patterns = withheld_at(repo, [change.head])
    if not patterns or patterns == withheld_at(repo, [change.base]):
        return ()
    files = changed_files(repo, change.base, change.head)
    listed = [file for file in files if _is_plain_data(file) and any(matches(patterns, name) for name in file.names)]

    script_blobs = scripts_among(repo, (blob for file in listed for blob in file.blobs))
    data = [file for file in listed if script_blobs.isdisjoint(file.blobs)]

    # A file's pattern would also match a folder that takes its place.
    folders = {str(folder) for file in files for name in file.names for folder in PurePosixPath(name).parents}
    names = {name for file in data for name in file.names}
    return tuple(map(exactly, sorted(names - folders)))


def _is_plain_data(file: FileChange) -> bool:
    is_plain = {file.mode, file.old_mode}.isdisjoint((EXECUTABLE, SYMLINK, SUBMODULE))
    return is_plain and all(map(_is_data_name, file.names))


def _is_data_name(path: str) -> bool:
    file = PurePosixPath(path.lower())
    return file.suffix.lstrip(".") in _DATA_SUFFIXES and not file.name.startswith(BUILD_SCRIPTS)
