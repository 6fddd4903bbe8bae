"""Damage to the ledger loses only what is damaged."""

import sqlite3
from contextlib import closing

import pytest

from tests.support.samples import FLAW, FLAWED, injection
from tests.support.standin import finding, reply

pytestmark = pytest.mark.usefixtures("no_related_code")


@pytest.fixture
def ledger(project, inline, model):
    """The path of a ledger with one open finding and one dismissed."""
    project.stage({"refunds.py": FLAWED, "other.py": "other = 1\n"})
    model.script(reply(injection(), finding("other.py", "other = 1")), reply(earlier=None))
    dismissed = next(found for found in inline.review()["findings"] if found["quote"] != FLAW)
    inline.dismiss(dismissed["id"], "It is meant so.")
    return project.root / ".git/crossreview/ledger.sqlite"


def states(report):
    return {found["path"]: found["state"] for found in report["findings"]}


@pytest.mark.parametrize(
    ("table", "body"),
    [
        *((table, "x'7b22ff'") for table in ("links", "runs", "findings", "dismissals")),
        *(("links", body) for body in ("NULL", "CAST(x'ff' AS TEXT)")),
    ],
)
def test_an_undecodable_row_costs_no_finding_and_no_dismissal(project, inline, ledger, table, body):
    with closing(sqlite3.connect(ledger)) as database, database:
        database.execute(f"UPDATE {table} SET body = {body}")
    for _ in range(2):
        assert states(inline.review()) == {"refunds.py": "open", "other.py": "dismissed"}
    assert not list(ledger.parent.glob("*.damaged-*"))


def test_the_log_goes_on_past_a_damaged_run_and_says_so_once(project, inline, ledger):
    inline.review()
    with closing(sqlite3.connect(ledger)) as database, database:
        database.execute("UPDATE runs SET body = 'nonsense' WHERE id = 2")
    first, second = project.crossreview("log"), project.crossreview("log")
    assert "1 damaged row" in first.stderr and second.stderr == ""
    assert "REVISE" in first.stdout and "It is meant so." in first.stdout


def test_a_damaged_page_costs_only_its_rows(project, inline, ledger):
    with closing(sqlite3.connect(ledger)) as database:
        (page,) = database.execute("SELECT rootpage FROM sqlite_master WHERE name = 'runs'").fetchone()
        (size,) = database.execute("PRAGMA page_size").fetchone()
    with open(ledger, "r+b") as file:
        file.seek((page - 1) * size)
        file.write(b"\xff" * size)
    report = inline.review()
    assert report["replayed"] and states(report) == {"refunds.py": "open", "other.py": "dismissed"}
    assert "was damaged" in report["notices"][0]


def with_bytes(old, new):
    return lambda data: data.replace(old, new, 1)


@pytest.mark.parametrize(
    "damage",
    [
        with_bytes(b"SQLite format", b"SQLxte format"),
        with_bytes(b"CREATE INDEX runs_by_origin ON runs", b"CREATE INDEX runs_by_origin ON r\xffns"),
        lambda data: data[:61] + b"\x01" + data[62:],
    ],
    ids=["magic", "schema", "version"],
)
def test_one_wrong_byte_outside_the_rows_loses_nothing(inline, ledger, damage):
    ledger.write_bytes(damage(ledger.read_bytes()))
    report = inline.review()
    assert report["replayed"] and states(report) == {"refunds.py": "open", "other.py": "dismissed"}
    assert "was damaged" in report["notices"][0]


@pytest.mark.parametrize("time", ["1e300", "'noon'"])
def test_the_log_goes_on_past_an_impossible_time(project, inline, ledger, time):
    inline.review()
    with closing(sqlite3.connect(ledger)) as database, database:
        database.execute(f"UPDATE runs SET time = {time} WHERE id = 1")
        database.execute(f"UPDATE dismissals SET time = {time}")
    result = project.crossreview("log")
    assert result.returncode == 0 and "REVISE" in result.stdout
