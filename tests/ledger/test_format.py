"""A ledger of each released format opens whole. The dumps are never regenerated: a new format adds its own."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from crossreview_hooks.ledger.store import with_ledger

RELEASED_FORMATS = [1]


@pytest.mark.parametrize("version", RELEASED_FORMATS)
def test_a_stored_ledger_keeps_its_runs_links_findings_and_dismissals(tmp_path, version):
    with closing(sqlite3.connect(tmp_path / "ledger.sqlite")) as database:
        database.executescript(Path(__file__).with_name(f"format-{version}.sql").read_text())

    def check(ledger):
        assert ledger.notice_to_tell() == ""
        fixed, rejected = (run.report for run in ledger.runs())
        assert (rejected.verdict, fixed.verdict, fixed.round) == ("REVISE", "APPROVED", 2)
        (link,) = ledger.arriving(rejected.change.head)
        assert {finding.title for finding in link.findings} == {"Order id is formatted into SQL", "Scripted defect"}
        assert ledger.was_shown(link.id) and ledger.leaving(link.head)[0].head == fixed.change.head
        assert ledger.owed() == {rejected.change.head}
        (dismissal,) = ledger.dismissals().values()
        assert (dismissal.reason, ledger.finding(dismissal.id).path) == ("Not a defect.", "a.py")

    with_ledger(tmp_path, check)
