"""`log`, `show` and `stats`."""

import json

import pytest
from click.testing import CliRunner

from crossreview_hooks.commands.main import cli
from crossreview_hooks.errors import UsageError
from crossreview_hooks.ledger.store import with_ledger
from crossreview_hooks.records import FileResult, GateResult, Usage
from crossreview_hooks.report.formats import FORMATS, render
from tests.report import samples
from tests.support.standin import finding, reply

pytestmark = pytest.mark.usefixtures("quick_codex")
CART = "def total(items):\n    return sum(items) / len(items)\n"
QUERY = 'def find(cur, name):\n    cur.execute(f"SELECT * FROM users WHERE name = {name}")\n'


def run(*args):
    result = CliRunner().invoke(cli, args, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def document(*args):
    return json.loads(run(*args, "--format", "json"))


def record(repo, *reports):
    with_ledger(repo.state_dir, lambda ledger: [ledger.add_run(report) for report in reports])


def test_replays_and_later_rounds_count_nothing_twice(project, repo, model):
    project.stage({"cart.py": CART, "users.py": QUERY})
    model.script(reply(finding("cart.py", "sum(items) / len(items)"), finding("cart.py", "def total", severity="low")))
    first = project.review("--staged")
    assert project.review("--staged")["replayed"]
    run("dismiss", first["findings"][1]["id"], "--reason", "Taste")
    project.stage({"cart.py": CART.replace("len(items)", "max(len(items), 1)")})
    model.script(reply())
    second = project.review("--staged")

    assert {gate["id"]: gate["status"] for gate in second["gates"]}["injection"] == "clean"
    stats = document("stats")
    gates = {gate["id"]: gate for gate in stats["gates"]}
    for name, gate in gates.items():
        asked = sum(name in request.gates for request in model.requests)
        assert (name, gate["ran"], gate["skipped"]) == (name, asked, 2 - asked)
    assert (gates["injection"]["ran"], gates["logic"]["ran"]) == (1, 2)
    assert [gates["logic"][name] for name in ("found", "resolved", "dismissed")] == [2, 1, 1]
    assert [stats[name] for name in ("runs", "reviews", "replayed", "skips")] == [3, 2, 1, 0]
    tokens = {"input_tokens": 200, "cached_input_tokens": 0, "output_tokens": 20}
    assert stats["usage"] == {"calls": 2, **tokens, "lookups": 0, "failed_lookups": 0}
    assert "Logic 2 0 0 2 1 0 1" in " ".join(run("stats").split())


def test_a_gate_with_findings_did_not_always_run(repo):
    scanned = GateResult(
        "secrets", "Secrets", "findings", "found by the secret scan", status_without_findings="skipped"
    )
    carried = GateResult("logic", "Logic", "findings", "the reviewer failed", status_without_findings="unreviewed")
    record(repo, samples.outage(usage=Usage(1), gates=(scanned, carried)), samples.report(skip_reason="Hotfix"))
    stats = document("stats")
    assert [(gate["ran"], gate["skipped"], gate["unreviewed"]) for gate in stats["gates"]] == [(0, 1, 0), (0, 0, 1)]
    assert stats["skips"] == 1


def test_log_is_a_line_an_event_newest_first(repo):
    record(repo, samples.report(), samples.outage(origin="pre-push"))
    run("dismiss", "7f3a9c", "--reason", "On\npurpose")
    record(repo, samples.report(verdict="SKIPPED", findings=(), skip_reason="Hot\n\x1b[2Kfix"))
    lines = run("log").splitlines()
    assert [line.split()[0] for line in lines] == ["3", "7f3a9c", "2", "1"]
    assert lines[0].endswith("skipped: Hot\\n\\x1b[2Kfix")
    assert lines[1].endswith("Divides by zero · reason: On\\npurpose")
    assert lines[2].endswith("the reviewer failed")

    def ids(*filters):
        listed = document("log", *filters)
        return [entry["id"] for entry in listed["runs"] + listed["dismissals"]]

    assert ids("-n", "2") == [3, "7f3a9c"]
    assert ids("--verdict", "revise", "-n", "1") == [1]
    assert ids("--origin", "pre-push") == [2]
    assert ids("--skips") == [3]
    assert ids("--dismissals") == ["7f3a9c"]
    assert ids("--branch", "other") == []


def test_days_leaves_out_older_runs(repo, monkeypatch):
    with monkeypatch.context() as past:
        past.setattr("time.time", lambda: 1e9)
        record(repo, samples.report())
    record(repo, samples.outage())
    assert [entry["id"] for entry in document("log", "--days", "7")["runs"]] == [2]
    assert (document("stats", "--days", "7")["runs"], document("stats")["runs"]) == (1, 2)


def test_show_prints_a_run_in_every_format_and_marks_it_seen(repo):
    files = tuple(FileResult(f"vendor/{number}.js", "skipped", "vendored") for number in range(30))
    first = samples.report(files=files, links=(7,))
    record(repo, first, samples.outage())
    assert run("show").endswith("VERDICT: UNREVIEWED\n")
    assert not with_ledger(repo.state_dir, lambda ledger: ledger.was_shown(7))
    assert "vendor/29.js" in run("show", "1")
    assert with_ledger(repo.state_dir, lambda ledger: ledger.was_shown(7))
    for name in set(FORMATS) - {"text"}:
        assert run("show", "1", "--format", name) == render(first, name)


def test_show_prints_one_finding_as_it_stands(repo):
    record(repo, samples.report(findings=(samples.finding(id="000002"), samples.finding(title="Another"))))
    record(repo, samples.outage(summary="000002"))
    run("dismiss", "000002", "--reason", "On purpose")
    shown = run("show", "000002")
    assert shown.startswith("Run 1, ")
    assert all(words in shown for words in ("000002  dismissed", "It breaks.", "On purpose"))
    assert [one["title"] for one in document("show", "7F3A9C")["findings"]] == ["Another"]
    assert "000002 was dismissed later: On purpose" in run("show", "1")


@pytest.mark.parametrize("args", [(), ("1",), ("9" * 30,), ("abcdef",), ("",), ("\udcff",)])
def test_show_refuses_what_it_does_not_have(repo, args):
    with pytest.raises(UsageError, match="crossreview log"):
        run("show", *args)


def test_a_damaged_ledger_does_not_pass_for_an_empty_one(repo):
    assert run("stats") == "No run is recorded.\n"
    (repo.state_dir / "ledger.sqlite").write_text("not a database " * 100)
    assert "The ledger was damaged" in run("log")
