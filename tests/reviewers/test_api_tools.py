import json
import threading

import pytest

from crossreview_hooks.reviewers.api.tools import MAX_RESULT_CHARS, Snapshot, run_tool


@pytest.fixture
def root(tmp_path):
    root = tmp_path / "snapshot"
    (root / "shop").mkdir(parents=True)
    (root / "shop/cart.py").write_bytes(b"import os\r\n\r\ndef total(cart):\r\n    return sum(cart)\r\n")
    (root / "README.md").write_text("Call Total.")
    (root / "logo.png").write_bytes(b"\0total")
    (tmp_path / "private.txt").write_text("total secrecy")
    return root


def use(root, name, **arguments):
    return run_tool(Snapshot(root, threading.Event()), name, json.dumps(arguments))


def test_list(root):
    assert use(root, "list_files") == "README.md\nlogo.png\nshop/"
    assert use(root, "list_files", path="shop") == "cart.py"


def test_read_a_range(root):
    result = use(root, "read_file", path="shop/cart.py", start_line="3", lines=1)
    assert result.splitlines() == ["3\tdef total(cart):", "[The file has 4 lines.]"]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"pattern": "(?i)total"}, ["README.md:1: Call Total.", "shop/cart.py:3: def total(cart):"]),
        ({"pattern": r"^import|\)$"}, ["shop/cart.py:1: import os", "shop/cart.py:4:     return sum(cart)"]),
        ({"pattern": "(?i)total", "glob": "**/*.md"}, ["README.md:1: Call Total."]),
        ({"pattern": "^$", "path": "shop/cart.py"}, ["shop/cart.py:2: "]),
        ({"pattern": r"os\s+def"}, ["No line matches."]),
    ],
)
def test_search(root, arguments, expected):
    assert use(root, "search", **arguments).splitlines() == expected


def test_a_pattern_that_backtracks_ends(root):
    (root / "a.txt").write_text("a" * 5000 + "!")
    assert use(root, "search", pattern="^(a+)+$") == "No line matches."


@pytest.mark.parametrize("name", ["read_file", "list_files", "search"])
def test_nothing_outside_is_reached(root, name):
    (root / "link").symlink_to(root.parent / "private.txt")
    (root / "up").symlink_to(root.parent)
    for path in ("..", "../private.txt", str(root.parent / "private.txt"), "link", "up/private.txt"):
        assert use(root, name, path=path, pattern="total") == "Error: That path is outside the repository."
    assert use(root, "search", pattern="secrecy") == "No line matches."


def test_results_are_bounded(root):
    (root / "long.txt").write_text("x" * 1_000_000 + "needle\n" + "needle and thread\n" * 100_000)
    for result in (use(root, "read_file", path="long.txt", lines=10**9), use(root, "search", pattern="needle")):
        assert len(result) < MAX_RESULT_CHARS + 200
        assert "[Cut here." in result
    assert "xneedle" in use(root, "search", pattern="needle")


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("write_file", {}),
        ("read_file", {}),
        ("read_file", {"path": "absent"}),
        ("read_file", {"path": "shop"}),
        ("read_file", {"path": "logo.png"}),
        ("read_file", {"path": "a\0b"}),
        ("read_file", {"path": "n" * 5000}),
        ("read_file", {"path": "README.md", "start_line": "first"}),
        ("list_files", {"path": "README.md"}),
        ("search", {"pattern": "("}),
    ],
)
def test_a_mistake_is_explained_without_the_local_path(root, name, arguments):
    result = use(root, name, **arguments)
    assert result.startswith("Error: ")
    assert str(root) not in result
