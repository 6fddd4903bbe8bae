"""Which files are vendored or generated, going by the tree around them.

`vendor` is also a word of business, and the linguist attributes are often set only to tune GitHub's language bar.
So neither is believed on its own.
"""

import posixpath
from collections.abc import Sequence

from crossreview_hooks.change.attributes import linguist_marks
from crossreview_hooks.change.records import FileChange
from crossreview_hooks.change.refs import resolve
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.gates.kinds import kinds_of
from crossreview_hooks.gates.skip_rules import Skip
from crossreview_hooks.text import word_set

_VENDOR_FOLDERS = word_set("vendor vendors vendored _vendor third_party third-party thirdparty 3rdparty")
_DEPENDENCY_FOLDERS = _VENDOR_FOLDERS | {"deps", "external", "extern", "pods"}  # these need the attribute
_MANIFESTS = ("modules.txt", "autoload.php", "vendor.txt")  # which Go, Composer and pip write
_PACKAGE_PAPERS = (
    *("LICENSE", "LICENSE.txt", "LICENSE.md", "LICENSE.rst", "LICENSE-MIT", "MIT-LICENSE", "LICENCE", "license"),
    *("COPYING", "COPYING.txt", "COPYRIGHT", ".cargo-checksum.json", "README.chromium"),
)
_PACKAGE_DEPTH = 3  # how far below the vendor folder a package's own folder may be
_HOST_ENDINGS = (".com", ".org", ".io", ".in", ".net", ".dev")


def borrowed_files(repo: Repo, base: str, head: str, files: Sequence[FileChange]) -> dict[str, Skip]:
    """A file must be borrowed under its old name and its new one, or moving code would hide it."""
    if not files:
        return {}
    vendored = _in_vendored_packages(repo, base, head, {name for file in files for name in file.names})
    reasons = {file.path: Skip.VENDORED for file in files if vendored.issuperset(file.names)}
    others = [file for file in files if file.path not in reasons and not file.changes_mode]
    return reasons | _by_attribute(repo, base, others)


def may_be_vendored(path: str) -> bool:
    return _vendor_folder(path) is not None


def _vendor_folder(path: str) -> str | None:
    *folders, name = path.split("/")
    if name.lower() in ("build", "cmakelists.txt") or name.endswith((".bazel", ".bzl", ".patch")):
        return None  # the team's own glue
    for depth, folder in enumerate(folders, 1):
        if folder.lower() in _VENDOR_FOLDERS:
            return "/".join(folders[:depth])
    return None


def _in_vendored_packages(repo: Repo, base: str, head: str, paths: set[str]) -> set[str]:
    """The paths that a package manager's manifest, a package's own licence or a host's name vouches for."""
    vendored = set()
    packages_of: dict[str, list[str]] = {}
    evidence_for: dict[str, tuple[str, ...]] = {}
    for path in paths:
        vendor = _vendor_folder(path)
        if not vendor:
            continue
        below = path.removeprefix(f"{vendor}/").split("/")[:-1][:_PACKAGE_DEPTH]
        is_go_package = bool(below) and below[0].endswith(_HOST_ENDINGS) and path.endswith(".go")
        if is_go_package or below[:2] == ["bundle", "ruby"]:
            vendored.add(path)
            continue
        packages = ["/".join([vendor, *below[:depth]]) for depth in range(1, len(below) + 1)]
        packages_of[path] = [vendor, *packages]
        evidence_for |= {vendor: _MANIFESTS} | dict.fromkeys(packages, _PACKAGE_PAPERS)

    # Papers that the change itself adds vouch only for a folder that it adds too.
    at_base = resolve(repo, *(f"{base}:{folder}" for folder in evidence_for))
    questions = []
    for (folder, names), was_there in zip(evidence_for.items(), at_base, strict=True):
        tree = base if was_there else head
        questions += [(folder, f"{tree}:{folder}/{name}") for name in names]
    answers = resolve(repo, *(question for _, question in questions))
    vouched = {folder for (folder, _), found in zip(questions, answers, strict=True) if found}
    return vendored | {path for path, packages in packages_of.items() if not vouched.isdisjoint(packages)}


def _by_attribute(repo: Repo, base: str, files: Sequence[FileChange]) -> dict[str, Skip]:
    """Only the base's attributes count, so that a change cannot mark itself."""
    files = [file for file in files if not file.path.endswith(".gitattributes")]
    if not files:
        return {}
    paths = {path for file in files for path in (file.raw_path, file.raw_old_path)}
    marks = linguist_marks(repo, base, paths | set(map(_any_of_its_language, paths)))
    reasons = {}
    for file in files:
        if file.raw_path not in marks or file.raw_old_path not in marks:
            continue
        if _is_marked_for_its_language(file, marks):
            continue
        if marks[file.raw_path] == "generated":
            reasons[file.path] = Skip.GENERATED_BY_ATTRIBUTE
        elif not _DEPENDENCY_FOLDERS.isdisjoint(file.path.lower().split("/")[:-1]):
            reasons[file.path] = Skip.VENDORED_BY_ATTRIBUTE
    return reasons


def _is_marked_for_its_language(file: FileChange, marks: dict[bytes, str]) -> bool:
    """Whether every program in its language has the mark, which then says nothing about this one."""
    sample = _any_of_its_language(file.raw_path)
    return sample in marks and kinds_of(sample.decode(errors="replace")) not in ({"unknown"}, {"test"})


def _any_of_its_language(path: bytes) -> bytes:
    """A name that only a pattern for a whole language, such as `*.js`, would match."""
    return b"no-such-file" + posixpath.splitext(path)[1]
