"""The view, through the tools that a model has."""

import gzip
import json
import zlib
from types import SimpleNamespace

import pytest

from crossreview_hooks.change import scopes
from crossreview_hooks.change.records import Change
from crossreview_hooks.change.repo import open_repo
from crossreview_hooks.config.model import Settings
from crossreview_hooks.view import search, tools, view
from crossreview_hooks.view.tools import MAX_RESULT_BYTES, Toolbox
from crossreview_hooks.view.view import view_of
from tests.support.samples import fake_token, module

CART = "import os\r\n\r\ndef total(cart):\r\n    return sum(cart)\r\n"
NO_FILE = "Error: There is no such file in that version, or it is withheld, binary or too large."
NO_MATCH = "No line matches."
NO_SELECTION = "Error: `path` selects no file in that version, so nothing was searched."


@pytest.fixture
def use(project, repo):
    """Use one tool on the staged change."""
    project.commit({"shop/cart.py": CART, "README.md": "Call Total.", "logo.png": b"\x89PNG\0\1\2\3total"})

    def use(name, settings=None, **arguments):
        staged = view_of(repo, scopes.staged(repo), Settings(**settings or {}))
        return Toolbox(staged, lambda _: None).use(name, arguments).text

    return use


@pytest.fixture(params=["all masked", "sifted first"])
def either_search(request, monkeypatch):
    if request.param == "sifted first":
        monkeypatch.setattr(view, "_BATCH", 1)
        monkeypatch.setattr(search, "_SHORTEST_PADDED_SECONDS", 0.001)


def test_list(use):
    assert use("list") == use("list", path=".") == "README.md\nlogo.png\nshop/"
    assert use("list", path="./shop/") == "cart.py"


def test_a_secret_in_a_name_is_masked_and_the_file_can_still_be_read(use, project):
    project.stage({f"hooks/{fake_token()}/{fake_token()}.py": "needle = 1\n"})
    folder = use("list", path="hooks")
    name = use("list", path=f"hooks/{folder}")
    path = f"hooks/{folder}{name}"
    assert path.count("[MASKED:") == 2 and fake_token()[4:] not in path
    assert use("search", pattern="needle") == f"{path}:1: needle = 1"
    assert use("read", path=path) == "1\tneedle = 1"


def test_a_decoded_file_is_stored_only_masked(use, project, repo):
    cell = {"cell_type": "code", "source": [f"key = '{fake_token()}'"]}
    project.stage({"a.ipynb": json.dumps({"cells": [cell]})})
    assert "key = '[MASKED:" in use("read", path="a.ipynb")
    stored = b"".join(zlib.decompress(path.read_bytes()) for path in repo.own_objects.glob("??/*"))
    assert b"[MASKED:" in stored and fake_token().encode() not in stored


def test_read_gives_numbered_lines_of_either_version(use, project):
    project.stage({"shop/cart.py": "new\n", "README.md": None})
    project.write({"shop/cart.py": "not staged\n"})
    assert use("read", path="shop/cart.py", start_line=None) == "1\tnew"
    some = use("read", path="shop/cart.py", version="before", start_line="3", end_line=3)
    assert some.splitlines() == ["3\tdef total(cart):", "[The file has 4 lines.]"]
    assert use("read", path="README.md") == NO_FILE
    assert use("read", path="README.md", version="before") == "1\tCall Total."


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"pattern": "(?i)total"}, ["README.md:1: Call Total.", "shop/cart.py:3: def total(cart):"]),
        ({"pattern": r"^import|\)$"}, ["shop/cart.py:1: import os", "shop/cart.py:4:     return sum(cart)"]),
        ({"pattern": "(?i)total", "path": "*.md"}, ["README.md:1: Call Total."]),
        ({"pattern": "(?i)total", "path": "shop"}, ["shop/cart.py:3: def total(cart):"]),
        ({"pattern": "^$", "path": "shop/cart.py"}, ["shop/cart.py:2: "]),
        ({"pattern": "os", "context": 1}, ["shop/cart.py:1: import os", "shop/cart.py-2- "]),
        ({"pattern": r"os\s+def"}, [NO_MATCH]),
        ({"pattern": r"os\n"}, [NO_MATCH, "[A match cannot span lines.]"]),
        ({"pattern": "os", "path": "shoq"}, [NO_SELECTION]),
        ({"pattern": "total", "path": "logo.png"}, [NO_FILE]),
    ],
)
def test_search(use, either_search, arguments, expected):
    assert use("search", **arguments).splitlines() == expected


@pytest.mark.parametrize(
    ("glob", "expected"),
    [
        ("*.{ts,tsx}", ["app/[user-id]/page.tsx", "src/a.ts", "src/b.tsx"]),
        ("src/**/*.{js,{ts,tsx}}", ["src/a.ts", "src/b.tsx"]),
        ("src/?.ts", ["src/a.ts"]),
        ("src/[ab].ts", ["src/a.ts"]),
        ("app/[user-id]/*.tsx", ["app/[user-id]/page.tsx"]),
        ("b.tsx", ["src/b.tsx"]),
    ],
)
def test_globs_as_models_write_them(use, project, glob, expected):
    project.stage(dict.fromkeys(("app/[user-id]/page.tsx", "src/a.ts", "src/b.tsx", "src/c.py"), "mark\n"))
    assert use("search", pattern="mark", path=glob).splitlines() == [f"{path}:1: mark" for path in expected]


def test_a_glob_cannot_confirm_a_guess_at_a_name_that_is_a_secret(use, project):
    project.stage({f"keys/{fake_token(1)}.txt": "mark\n"})
    assert use("search", pattern="mark", path="*.txt").startswith("keys/[MASKED:")
    assert use("search", pattern="mark", path=f"{fake_token(1)[:12]}*") == NO_SELECTION


def test_the_version_before_can_be_searched_and_listed(use, project):
    project.stage({"README.md": None})
    assert use("search", pattern="Call", version="before") == "README.md:1: Call Total."
    assert "README.md" in use("list", version="before")


def test_a_long_line_can_be_read_on_and_an_unknown_argument_is_named(use, project):
    project.stage({"long.py": "word " * 400 + "tail\n"})
    assert use("read", path="long.py").endswith("[cut: read on with column 2001]")
    assert use("read", path="long.py", column=2001) == "1\ttail"
    assert "[Ignored: offset. `read` takes path, start_line," in use("read", path="long.py", offset=2)


def test_a_search_takes_as_long_for_a_right_guess_at_a_secret_as_for_a_wrong_one(use, project, monkeypatch):
    """On a clock that moves only while files are masked, and while the search waits."""
    project.stage({"pay.py": f"key = '{fake_token(1)}'\n"})
    spent = []
    shown_blobs = view.shown_blobs
    monkeypatch.setattr(view, "_BATCH", 1)
    monkeypatch.setattr(view, "shown_blobs", lambda *args: spent.append(0.125) or shown_blobs(*args))
    monkeypatch.setattr(search, "time", SimpleNamespace(monotonic=lambda: sum(spent), sleep=spent.append))
    for seed in (1, 2):
        assert use("search", pattern=fake_token(seed)[:12]) == NO_MATCH
    assert spent == [0.125, 0.375, 0.5]


def test_search_reads_decoded_source_and_a_notebooks_cells(use, either_search, project):
    cell = {"cell_type": "code", "source": ['größe("a")\n'], "outputs": ["größe"]}
    project.stage({"wide.cs": "// größe\n".encode("utf-16"), "a.ipynb": json.dumps({"cells": [cell]})})
    assert use("search", pattern="gr..e").splitlines() == ['a.ipynb:2: größe("a")', "wide.cs:1: // größe"]


def test_a_pattern_that_backtracks_ends(use, project):
    project.stage({"a.txt": "a " * 5000 + "!"})
    assert use("search", pattern="^(a+ ?)+$") == NO_MATCH


def test_a_secret_is_masked_in_both_versions(use, project):
    project.commit({"pay.py": f"key = '{fake_token(1)}'\n"})
    project.stage({"pay.py": f"key = '{fake_token(2)}'\n"})
    for version in ("before", "after"):
        assert use("read", path="pay.py", version=version).startswith("1\tkey = '[MASKED:")
    assert use("search", pattern="MASKED").startswith("pay.py:1: key = '[MASKED:")


def test_a_search_cannot_tell_a_right_guess_at_a_secret_from_a_wrong_one(use, either_search, project):
    project.stage({"pay.py": f"key = '{fake_token(1)}'\n"})
    for form in ("§", "§|MASKED", r"§|key = '\B", r"§|'\[", r"§|key = '.{13}'", "§|key"):
        right, wrong = (use("search", pattern=form.replace("§", fake_token(seed)[:12])) for seed in (1, 2))
        assert right == wrong, form
    assert "pay.py:1: key = '[MASKED:" in use("search", pattern="^key = .*")


def test_withheld_and_credential_files_do_not_exist(use, either_search, project):
    private = {"customers/list.py": "private\n", "shop/.env": "private\n", "keys/id_rsa": "private\n"}
    project.commit(private | {".env.example": "private\n"})
    withhold = {"withhold": ("customers/",)}
    assert use("list", withhold) == ".env.example\nREADME.md\nlogo.png\nshop/"
    assert use("list", withhold, path="shop") == "cart.py"
    assert use("list", withhold, path="customers") == use("list", path="absent")
    assert use("search", withhold, pattern="private") == ".env.example:1: private"
    for path in (*private, "shop/../customers/list.py", "customers//list.py", ":(glob)customers/*"):
        assert use("search", withhold, pattern="private", path=path) == NO_SELECTION
        assert {use("read", withhold, path=path, version=version) for version in ("before", "after")} == {NO_FILE}


@pytest.mark.parametrize(("old", "new"), [("customers/list.csv", "list.csv"), ("list.csv", "customers/list.csv")])
def test_a_file_renamed_from_or_to_a_withheld_name_is_hidden_in_both_versions(use, project, old, new):
    project.commit({old: module("private")})
    project.stage({old: None, new: module("private")})
    withhold = {"withhold": ("customers/",)}
    assert use("read", withhold, path=new) == use("read", withhold, path=old, version="before") == NO_FILE
    assert use("search", withhold, pattern="private") == NO_MATCH
    assert "list.csv" not in use("list", withhold)


@pytest.mark.parametrize("name", ["read", "list", "search"])
def test_nothing_outside_the_tree_is_reached(use, project, name):
    project.at(project.home).write({"diary.txt": "secrecy"})
    project.write({"untracked.txt": "secrecy"})
    (project.root / "link").symlink_to(project.home / "diary.txt")
    (project.root / "up").symlink_to(project.home)
    project.git("add", "link", "up")
    for path in ("..", "../home/diary.txt", str(project.home), "link", "up/diary.txt", "untracked.txt", ".git/HEAD"):
        result = use(name, path=path, pattern="secrecy|refs")
        assert [word for word in ("secrecy", "refs/heads", ".gitconfig") if word in result] == []


def test_files_are_as_committed_and_no_filter_runs(use, project):
    project.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},module")
    project.commit({".gitattributes": "*.txt filter=mark diff=mark ident\n", "a.txt": "$Id$\n"})
    for setting in ("filter.mark.smudge", "diff.mark.textconv"):
        project.git("config", setting, f"touch {project.root}/ran")
    assert use("read", path="a.txt") == "1\t$Id$"
    assert use("read", path="module") == f"1\tSubproject commit {'1' * 40}"
    assert use("search", pattern="Id") == "a.txt:1: $Id$"
    assert not (project.root / "ran").exists()


def test_what_cannot_be_scanned_is_not_shown(use, either_search, project):
    project.stage({"big.txt": "needle " * 500, "keys.gz": gzip.compress(b"needle", 0)})
    small = {"max_file_kb": 2}
    assert use("read", small, path="big.txt") == use("read", path="keys.gz") == NO_FILE
    assert use("search", small, pattern="needle") == f"{NO_MATCH}\n[Not searched, for their size: 1 file (big.txt).]"


def test_odd_names_can_be_read_as_they_are_listed(use, project):
    project.stage({"odd/caf\udce9.py": "one\n", "odd/[id] *.py": "two\n"})
    names = use("list", path="odd").splitlines()
    assert [use("read", path=f"odd/{name}") for name in names] == ["1\ttwo", "1\tone"]


def test_results_are_bounded(use, project):
    project.stage({"long.txt": "é " * 100_000 + "needle\n" + "needle and thread\n" * 10_000})
    read = use("read", path="long.txt", end_line=10**9)
    assert len(read.encode()) < MAX_RESULT_BYTES + 200
    assert "[Cut here." in read
    found = use("search", pattern="needle").splitlines()
    assert found[0].endswith("é needle")
    assert len(found) == tools.MAX_MATCHES + 1


def test_a_search_that_runs_out_of_time_says_so(use, monkeypatch):
    monkeypatch.setattr(tools, "SEARCH_SECONDS", -1)
    assert "ran out of time" in use("search", pattern="total")


@pytest.mark.parametrize(("limit", "value"), [("MAX_LOOKUPS", 2), ("MAX_TOTAL_BYTES", 10)])
def test_lookups_are_shown_counted_and_limited(use, repo, monkeypatch, limit, value):
    monkeypatch.setattr(tools, limit, value)
    progress = []
    toolbox = Toolbox(view_of(repo, scopes.staged(repo), Settings()), progress.append)
    results = [toolbox.use("read", {"path": path}) for path in ("absent\x1b", "README.md", "README.md")]
    assert [result.failed for result in results] == [True, False, True]
    assert "final answer" in results[-1].text
    assert (toolbox.lookups, toolbox.answered) == (3, 1)
    assert progress == ["reading absent\\x1b", "reading README.md"]


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("write", {}),
        ("read", {}),
        ("read", {"path": "shop"}),
        ("read", {"path": "logo.png"}),
        ("read", {"path": "a\0b"}),
        ("read", {"path": "\ud800"}),
        ("read", {"path": "n" * 5000}),
        ("read", {"path": "README.md", "start_line": "first"}),
        ("read", {"path": "README.md", "version": "HEAD~1"}),
        ("list", {"path": "README.md"}),
        ("search", {"pattern": "("}),
        ("search", {"pattern": "a", "path": "{a,b}" * 50}),
        ("search", {"pattern": "a", "path": "[z-a]"}),
    ],
)
def test_a_mistake_is_explained_without_the_local_path(use, project, name, arguments):
    result = use(name, **arguments)
    assert result.startswith("Error: ")
    assert str(project.root) not in result


def test_sha256(project, repo, tmp_path):
    project.git("init", "-q", "--object-format=sha256", tmp_path / "new")
    project.at(tmp_path / "new").stage({"a.py": f"key = '{fake_token()}'\n"})
    other = open_repo(tmp_path / "new")
    (hit,) = view_of(other, scopes.staged(other), Settings()).search("key")
    assert hit.line.startswith("key = '[MASKED:")


def test_a_partial_clone_downloads_only_what_is_read(use, project, tmp_path):
    project.git("config", "uploadpack.allowFilter", "true")
    project.git("clone", "-q", "--filter=blob:none", "--no-checkout", project.root.as_uri(), tmp_path / "clone")
    clone, tree = open_repo(tmp_path / "clone"), project.git("write-tree")

    def use_clone(name, **arguments):
        change = Change(scope="range", label="", base=tree, head=tree)
        return Toolbox(view_of(clone, change, Settings()), lambda _: None).use(name, arguments).text

    assert use_clone("list") == "README.md\nlogo.png\nshop/"
    assert "Not searched: 3 files" in use_clone("search", pattern="total")
    assert use_clone("read", path="shop/cart.py").startswith("1\timport os")
    found = use_clone("search", pattern="total")
    assert "shop/cart.py:3" in found
    assert "Not searched: 2 files" in found
