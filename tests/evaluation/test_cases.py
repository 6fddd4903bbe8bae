"""Finding cases in history, and reading them from a saved list."""

import json

import pytest

from crossreview_hooks.change.past import Logged
from crossreview_hooks.config.model import Settings
from crossreview_hooks.evaluation.case_file import cases_in, read_rows
from crossreview_hooks.evaluation.mentions import find_mentions
from crossreview_hooks.evaluation.search import find_cases
from tests.support.samples import FIXED, FLAWED, module

CAUSE = "1a2b3c4d" * 5


@pytest.mark.parametrize(
    ("message", "evidence"),
    [
        (f'Quote it\n\nFixes: {CAUSE[:12]} ("Release holds")', "named"),
        (f"Quote it\n\nRegression from {CAUSE[:7]}, shipped in 8.1.", "named"),
        (f"Quote it\n\nThis bug was introduced in\n\n{CAUSE[:16]} Release holds", "named"),
        (f"Quote it\n\nBug in {'9' * 40} and {CAUSE}", "named"),
        (f"Quote it\n\n{CAUSE[:9]} accidentally broke refunds.", "named"),
        (f"Quote it\n\nhttps://example.invalid/shop/commit/{CAUSE}", "named"),
        (f"Fix a crash\n\nSee https://example.invalid/shop/commit/{CAUSE}#r1", "named"),
        ("Quote it\n\nBroken by #12.", "named"),
        (f'Revert "Release holds"\n\nThis reverts commit {CAUSE}.\n\nIt broke refunds.', "revert"),
        (f'Revert "Fix holds"\n\nThis reverts commit {CAUSE}.', "bare-revert"),
        (f"Quote it\n\nCaused-by: {CAUSE.upper()}", "named"),
        (f"Quote it\n\nBroken-by: us/shop@{CAUSE}", "named"),
        (f"Quote it\n\nRegression from <https://example.invalid/shop/commit/{CAUSE}>", "named"),
        (f"Quote it\n\nRefunds crash, see https://example.invalid/shop/commit/{CAUSE}", "named"),
        ("Quote it\n\nBroken by https://example.invalid/us/Shop/pull/12", "named"),
        ('Revert "Release holds"\n\nReverts us/shop#12', "bare-revert"),
        (f'web: Revert "Fix holds"\n\nThis reverts commit {CAUSE}.', "bare-revert"),
        (f'Back out "Fix holds"\n\nThis backs out commit {CAUSE}.', "bare-revert"),
        ('Revert "Fix a crash (#12)" (#14)', None),
        (f"Fix it\n\nCrash in https://example.invalid/shop/blob/{CAUSE}/a.py", None),
        (f"Fix it\n\nThis is not a regression from {CAUSE}.", None),
        (f"Quote it\n\nBackport of the fix {CAUSE}", None),
        ("Quote it\n\nFixes #12", None),
        (f"Fix a crash\n\nFollow-up to {CAUSE}", None),
        (f"Fix a crash\n\n(cherry picked from commit {CAUSE})", None),
        (f"Add a test\n\nThe crash was fixed in {CAUSE}.", None),
        (f"Drop a flag\n\nIt was introduced in {CAUSE}.", None),
    ],
)
def test_what_a_message_says_of_an_earlier_commit(message, evidence):
    log = [Logged("f" * 40, [CAUSE], message), Logged(CAUSE, [], "Release holds (#12)")]
    assert [mention.evidence for mention in find_mentions(log, {"shop"})] == [evidence]


def test_the_newest_regressions_come_first_and_then_commits_of_like_size(shop, repo):
    oldest = shop.regression("a.py")
    small = shop.ordinary("small")
    shop.ordinary("large", 300)
    named = shop.ordinary("named")
    shop.project.commit({"notes.md": "Notes\n"}, f"Describe it\n\nFollow-up to {named}")
    newest = shop.regression("b.py")

    cases = find_cases(repo, Settings(), limit=2, ordinary=1)
    assert [(case.commit, case.fix) for case in cases] == [newest, oldest, (small, None)]
    assert [case.commit for case in find_cases(repo, Settings(), limit=1, ordinary=0)] == [newest[0]]


@pytest.mark.parametrize("name", ["us/{}#12", "https://example.invalid/us/{}/pull/12"])
def test_another_repositorys_pull_request_is_not_ours(shop, repo, name):
    project = shop.project
    project.git("remote", "add", "origin", "git@example.invalid:us/store.git")
    cause = project.commit({"a.py": FLAWED}, "Release holds (#12)")
    project.commit({"pin.py": "version = 2\n"}, f"Pin it\n\nBroken by {name.format('library')}")
    fix = project.commit({"a.py": FIXED}, f"Quote it\n\nBroken by {name.format('store')}")
    assert [(case.commit, case.fix) for case in find_cases(repo, Settings(), limit=1, ordinary=0)] == [(cause, fix)]


def test_a_known_defect_is_not_also_an_ordinary_commit(shop, repo):
    project = shop.project
    innocent = shop.ordinary("cart")
    project.git("branch", "stable")
    project.git("checkout", "-qb", "holds")
    inside = project.commit({"refunds.py": FLAWED}, "Release holds")
    project.git("checkout", "-q", "stable")
    project.git("cherry-pick", "-x", inside)
    project.git("checkout", "-qb", "trunk", innocent)
    project.git("merge", "--no-ff", "holds", "-m", "Merge pull request #5 from us/holds")
    project.git("merge", "stable", "-m", "Merge stable")
    project.commit({"refunds.py": FIXED}, "Quote it\n\nRegression from #5")
    assert [case.commit for case in find_cases(repo, Settings(), limit=1, ordinary=5) if not case.fix] == [innocent]


def test_blame_fills_the_places_that_messages_leave(shop, repo):
    project = shop.project
    project.git("config", "blame.ignoreRevsFile", "no-such-file")
    cause = project.commit({"a b.py": FLAWED, "c.py": "# Teh total\ntotal = 1\n"}, "Release holds")
    project.commit({"a b.py": FLAWED.replace("    ", "\t")}, "Indent with tabs")
    fix = project.commit({"a b.py": FIXED}, "Fix the query for holds")
    project.commit({"c.py": "# The total\ntotal = 1\n"}, "Fix a typo")
    named, _ = shop.regression()

    cases = find_cases(repo, Settings(), limit=5, ordinary=0)
    assert [(case.commit, case.is_less_sure) for case in cases] == [(named, False), (cause, True)]
    assert (cases[1].fix, cases[1].evidence) == (fix, "blame")
    assert [case.commit for case in find_cases(repo, Settings(), limit=1, ordinary=0)] == [named]


def test_bare_reverts_do_not_crowd_out_surer_cases(shop, repo):
    sure, _ = shop.regression()
    for name in ("first", "second"):
        newest = shop.ordinary(name)
        shop.project.git("revert", "--no-edit", "HEAD")
    assert [case.commit for case in find_cases(repo, Settings(), limit=2, ordinary=0)] == [newest, sure]
    assert len(find_cases(repo, Settings(), limit=3, ordinary=0)) == 3


def test_what_no_reviewer_would_read_is_no_case(shop, repo):
    shop.regression("private/a.py")
    shop.regression("notes.md")
    shop.regression("big.py", beside={"generated.py": module("name", 3000)})
    assert find_cases(repo, Settings(withhold=("private/",)), limit=5, ordinary=0) == []


def listed(cli, *options):
    cases = json.loads(cli("eval", "--dry-run", "--format", "json", *options).out)["cases"]
    return [(case["commit"], case["fix"], case["evidence"]) for case in cases]


def test_what_a_dry_run_prints_can_be_read_back(shop, quick_codex, cli, repo, model, tmp_path):
    commit, fix = shop.regression()
    ordinary = shop.project.commit({"a.py": "a = 1\n"}, 'Fix, commit; "half | a quote')
    saved = tmp_path / "cases"
    expected = [(commit, fix, "named"), (ordinary, None, None)]
    for output in ("json", "markdown", "text"):
        saved.write_text(cli("eval", "--dry-run", "--format", output).out)
        assert [(case.commit, case.fix, case.evidence) for case in cases_in(repo, read_rows(saved))] == expected
    shop.regression("later.py")
    assert listed(cli, "--cases", saved) == expected
    assert not model.requests


def test_a_table_as_a_spreadsheet_saves_it(shop, quick_codex, cli, tmp_path):
    commit, fix = shop.regression()
    ordinary = shop.ordinary("cart")
    rows = [
        "\ufeffCommit and fix, for the trial;;",
        "Fix ; Commit;Note",
        f'{fix[:9].upper()};https://example.invalid/shop/commit/{commit};"two\nlines"',
        ";;",
        f"n/a;'{ordinary}",
        f"{fix};{commit};twice",
        f";{commit};once thought to be ordinary",
    ]
    saved = tmp_path / "cases.csv"
    saved.write_bytes("\r\n".join(rows).encode())
    assert listed(cli, "--cases", saved) == [(commit, fix, "listed"), (ordinary, None, None)]
    assert listed(cli, "--cases", saved, "--ordinary", 0) == [(commit, fix, "listed")]


@pytest.mark.parametrize(
    ("table", "complaint"),
    [
        ("{commit}\t{fix}\n", "needs a header"),
        ("commit\tfix\n", "lists no case"),
        ("commit\tfix\n{commit}\t1.23E+11\n", ":2: `1.23E+11` is not a commit"),
        ("commit\tfix\n{fix}\t{commit}\n", "columns swapped"),
        ("kind\tcommit\tfix\nregression\t{commit}\n", ":2: a regression needs its fix"),
        ('{{"cases": [{{"fix": "{fix}"}}]}}', "missing required field `commit`"),
    ],
)
def test_a_faulty_list_is_refused(shop, cli, tmp_path, table, complaint):
    commit, fix = shop.regression()
    saved = tmp_path / "cases.tsv"
    saved.write_text(table.format(commit=commit, fix=fix))
    assert complaint in cli("eval", "--cases", saved, "--yes", code=2).err


def test_a_list_that_spans_repositories(shop, quick_codex, cli, tmp_path, monkeypatch):
    commit, fix = shop.regression()
    saved = tmp_path / "cases.tsv"
    ours = f"id\tkind\trepo\tcommit\tfix\nd1\tregression\tus/shop\t{commit}\t{fix}\n"
    saved.write_text(f"{ours}o1\tordinary\tthem/other\t{CAUSE}\t\n")
    assert "Left out: 1 case of them/other" in cli("eval", "--cases", saved, "--dry-run").out

    clones = tmp_path / "clones"
    shop.project.git("clone", "-q", "--bare", ".", clones / "us+shop/repo")
    monkeypatch.chdir(tmp_path)
    assert "no clone of them/other" in cli("eval", "--cases", saved, "--clones", clones, code=2).err
    saved.write_text(ours)
    report = json.loads(cli("eval", "--cases", saved, "--clones", clones, "--yes", "--format", "json").out)
    assert [(case["repo"], case["results"][0]["status"]) for case in report["cases"]] == [("us/shop", "missed")]
