"""Large files, and those behind a Git LFS pointer, are scanned like any other."""

import hashlib

import pytest

from crossreview_hooks.change.objects import write_blob
from crossreview_hooks.errors import GitError
from crossreview_hooks.privacy import contents
from tests.privacy.fakes import chars, token

LINE = f'client = Client("{token()}")\n'


@pytest.fixture
def small_windows(monkeypatch):
    monkeypatch.setattr(contents, "_WINDOW", 1000)
    monkeypatch.setattr(contents, "_MARGIN", 700)


def in_lfs(store, text):
    """The pointer, and the file in the store, as Git LFS writes them."""
    oid = hashlib.sha256(text.encode()).hexdigest()
    file = store / "objects" / oid[:2] / oid[2:4] / oid
    file.parent.mkdir(parents=True)
    file.write_text(text)
    return f"version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize {len(text)}\n", file


def test_a_secret_is_found_once_wherever_the_windows_end(project, leaks, small_windows):
    rows = [0, 240, 245, 250, 495, 1000]
    project.stage({f"{count}.csv": "a,b\n" * count + LINE + "a,b\n" * (1000 - count) for count in rows})
    found = leaks(max_file_kb=1)
    assert {finding.path: finding.line for finding in found.findings} == {f"{count}.csv": count + 1 for count in rows}
    assert len({finding.quote for finding in found.findings}) == 1
    assert found.findings[0].quote.startswith('client = Client("[MASKED:')
    assert (len(found.findings), found.unscanned) == (len(rows), {})


def test_in_a_large_binary_file_a_shape_counts_and_a_name_does_not(project, leaks, small_windows):
    text = " " * 2000 + f'\napi_key = "{chars(32)}"\n{LINE}'
    project.stage({"a.bin": b"\0" + text.encode(), "wide.sql": text.encode("utf-16")})
    assert [(found.path, found.line) for found in leaks().findings] == [("a.bin", 3), ("wide.sql", 2), ("wide.sql", 3)]


def test_a_large_file_is_scanned_only_once(project, leaks, small_windows, monkeypatch):
    project.stage({"a.bin": b"\0" * 3000})
    leaks()
    monkeypatch.setattr(contents, "open_blob", None)
    assert leaks().unscanned == {}


def test_a_file_full_of_secrets_is_read_only_so_far(project, leaks, small_windows, monkeypatch):
    monkeypatch.setattr(contents, "_MOST_HITS", 10)
    project.stage({"a.py": LINE * 100})
    found = leaks()
    assert found.findings and "stopped at line" in found.unscanned["a.py"]


def test_a_damaged_large_file_does_not_pass_for_a_clean_one(repo, small_windows):
    blob = write_blob(repo, b"".join(b"%d\n" % number for number in range(9000)))
    stored = repo.own_objects / blob[:2] / blob[2:]
    stored.chmod(0o600)
    stored.write_bytes(stored.read_bytes()[:5000])
    with pytest.raises(GitError):
        contents.Contents(repo).scan([blob])


@pytest.mark.parametrize("name", ["dump.tfstate", "excluded.csv", "withheld.csv"])
def test_a_file_that_is_too_large_to_review_is_still_scanned(project, inline, name):
    settings = {"max_file_kb": 1, "exclude": ("excluded.csv",), "withhold": ("withheld.csv",)}
    project.stage({name: "a,b\n" * 1000 + LINE})
    report = inline.review(settings=settings)
    assert (report["verdict"], report["problems"]) == ("REVISE", [])


def test_the_content_behind_a_pointer_is_scanned_while_the_clone_has_it(project, repo, leaks):
    project.git("config", "lfs.storage", "elsewhere")
    pointer, file = in_lfs(repo.common_dir / "elsewhere", "import os\n" + LINE)
    commit = project.commit({"a.py": pointer})
    project.commit({"a.py": None})

    away = file.rename(file.with_name("away"))
    assert "does not have it" in leaks().unscanned["a.py"]
    away.rename(file)
    assert [(finding.path, finding.line, finding.commit) for finding in leaks().findings] == [("a.py", 2, commit)]
    file.unlink()
    found = leaks()
    assert (found.findings, list(found.unscanned), found.oversize_text) == ((), ["a.py"], frozenset())


def test_moving_a_file_into_lfs_adds_no_secret(project, repo, leaks):
    base = project.commit({"a.py": LINE})
    pointer, _ = in_lfs(repo.common_dir / "lfs", LINE)
    project.commit({"a.py": pointer})
    assert leaks(base).findings == ()
