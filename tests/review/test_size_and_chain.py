import threading

import pytest

from benchmarks.big_repo import file_path, file_text
from tests.support.samples import FIXED, FLAWED, bulk, injection, module, statuses
from tests.support.standin import Fail, finding, reply

pytestmark = pytest.mark.usefixtures("quick_codex")


def large(project, files, kilobytes):
    contents = {f"pkg{number % 4}/m{number}.py": bulk(f"name{number}", kilobytes) for number in range(files)}
    project.stage(contents)
    return contents


def test_the_chain_runs_its_steps_on_one_thread_and_sends_the_diff_once(project, model):
    project.stage({"refunds.py": FLAWED})
    model.script(reply(injection()), reply(verdict="REVISE"), reply())
    report = project.review("--chain", "--gate", "flow", "--gate", "logic", "--gate", "injection")
    assert [request.gates for request in model.requests] == [["injection"], ["logic"], ["flow"]]
    assert len({request.thread for request in model.requests}) == 1
    assert ["+def release" in request.prompt for request in model.requests] == [True, False, False]
    assert "Order id is formatted into SQL" in model.requests[2].text
    assert (report["verdict"], statuses(report, "gates")["performance"]) == ("REVISE", "skipped")


def test_parts_run_eight_at_a_time_after_the_number_of_calls_is_shown(project, no_related_code, model):
    contents = large(project, 8, 22)
    together = threading.Barrier(8, timeout=120)
    model.script(lambda request: (together.wait(), reply(finding("README.md", "# Shop")))[1])
    result = project.crossreview("review")
    assert "8 calls over 8 parts" in result.stderr and "(8 of 8)" in result.stderr
    assert result.stdout.count("Scripted defect") == 2  # One finding: in full, and in the closing list of blockers.
    sent = "".join(request.prompt for request in model.requests)
    assert all(sent.count("+" + content.replace("\n", "\n+")[:-1]) == 1 for content in contents.values())
    assert all(name in request.prompt for name in contents for request in model.requests)


def test_a_test_stays_with_its_source(project, no_related_code, inline, model):
    names = ["app/cart.py", "app/tax.py", "tests/test_cart.py", "tests/test_tax.py"]
    project.stage({name: bulk(f"v{number}", 13) for number, name in enumerate(names)})
    inline.review()
    parts = sorted([name for name in names if f"+++ b/{name}" in request.prompt] for request in model.requests)
    assert parts == [["app/cart.py", "tests/test_cart.py"], ["app/tax.py", "tests/test_tax.py"]]


def test_files_that_use_each_other_stay_together(project, no_related_code, inline, model):
    files = {
        "api/orders.py": "from store.ledger import post\n",
        "api/users.go": "func serve() {\n\tauth.CheckPassword(name)\n}\n",
        "store/auth.go": "func CheckPassword(name string) {\n}\n",
        "store/ledger.py": "",
        "web/cart.ts": 'import x from "../zlib/price-list"\n',
        "zlib/price-list.ts": "",
    }
    project.stage({name: start + bulk(f"v{number}", 12) for number, (name, start) in enumerate(files.items())})
    inline.review()
    assert sorted([name for name in files if f"+++ b/{name}" in request.prompt] for request in model.requests) == [
        ["api/orders.py", "store/ledger.py"],
        ["api/users.go", "store/auth.go"],
        ["web/cart.ts", "zlib/price-list.ts"],
    ]


@pytest.mark.parametrize(
    ("chain", "calls", "in_order"), [("auto", 3, True), ("never", 3, False), ("always", 12, False)]
)
def test_twenty_files_get_every_gate_in_the_chains_order_on_each_part(
    project, no_related_code, inline, model, chain, calls, in_order
):
    project.write({".crossreview.yaml": "gates: {tenancy: {step: Security, checklist: Tenants stay apart.}}"})
    large(project, 20, 3)
    assert inline.review(settings={"chain": chain})["verdict"] == "APPROVED"
    assert (len(model.requests), len({request.thread for request in model.requests})) == (calls, 3)
    assert {"Take the gates in the order given" in request.prompt for request in model.requests} == {in_order}
    first = [request for request in model.requests if request.thread == model.requests[0].thread]
    assert [gate for request in first for gate in request.gates] == [
        *("injection", "auth", "secrets", "input", "tenancy"),
        *("performance", "logic", "error", "flow", "pattern", "test"),
    ]


@pytest.mark.parametrize("sizes", [[160], [80, 80], [32] * 5, [18] * 9, [13] * 13, [25] * 4 + [1] * 60, [10] * 22])
def test_a_long_branch_is_one_wave_of_parts_near_the_usual_size(project, no_related_code, inline, model, sizes):
    files = {f"d{number}/m.py": bulk("value", kilobytes) for number, kilobytes in enumerate(sizes)}
    project.stage(files)
    assert inline.review()["verdict"] == "APPROVED"
    sent = [request.prompt.count("\n+value_") for request in model.requests]
    assert sum(sent) == sum(text.count("\n") for text in files.values())
    assert 7 <= len(sent) <= 8 and max(sent) <= 36 * bulk("value", 1).count("\n")


@pytest.mark.slow
def test_a_long_branch_sends_at_most_three_times_its_diff(project, model, quick_codex):
    """Through real Codex, whose own wrapping counts, and with all the rules and related code that fit."""
    quick_codex.unlink()
    old = {file_path(number): file_text(number) * 2 for number in range(42)}
    project.commit(old | {"AGENTS.md": "Keep handlers thin, and put the logic in services.\n" * 400})
    project.stage({path: text.replace("sum(", "fsum(") for path, text in old.items()})
    assert project.review()["verdict"] == "APPROVED"
    assert len(model.requests) <= 8
    assert sum(request.size for request in model.requests) <= 3 * len(project.git("diff", "--cached"))


def test_a_change_within_the_budget_is_one_call(project, inline, model):
    large(project, 1, 47)
    inline.review()
    assert len(model.requests) == 1 and model.requests[0].prompt.count("+++ b/") == 1


def test_only_the_part_that_failed_is_repeated(project, no_related_code, inline, model):
    large(project, 3, 22)
    model.script(lambda request: Fail(500) if "+name1_0 " in request.prompt else reply())
    report = inline.review()
    assert (report["verdict"], statuses(report)["pkg1/m1.py"]) == ("UNREVIEWED", "unreviewed")
    model.script(reply())
    assert sorted(statuses(inline.review()).values()) == ["reused", "reused", "reviewed"]
    assert len(model.requests) == 4 and "+name1_0 " in model.requests[3].prompt


def test_a_login_failure_stops_the_remaining_parts(project, no_related_code, inline, model):
    large(project, 16, 22)
    model.script(Fail(401))
    assert set(statuses(inline.review()).values()) == {"unreviewed"}
    assert len(model.requests) <= 8


def test_without_tools_the_diff_has_wider_context_and_the_report_says_so(project, inline, model):
    project.commit({"a.py": module("a") + FLAWED})
    project.stage({"a.py": module("a") + FIXED})
    inline.reads_files = False
    assert inline.review()["notices"] == ["No tools."]
    assert " a_10 = 10" in model.requests[0].prompt


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("x = 1\n" * 5_000_000, "max_file_kb"),
        ("x = 1\n" * 500_000, "max_diff_kb"),
        (f"x = '{'a b' * 300_000}'\n", "a line of"),
    ],
    ids=["file", "diff", "line"],
)
@pytest.mark.slow
def test_past_a_limit_it_is_refused_with_the_size_under_a_memory_cap(project, model, content, words):
    project.stage({"big.py": content})
    result = project.run("sh", "-c", "ulimit -d 1000000; exec crossreview review")
    assert (result.returncode, model.requests) == (3, [])
    assert words in result.stdout and "exclude" in result.stdout
    assert project.review(env={"CROSSREVIEW_EXCLUDE": "big.py"})["verdict"] == "SKIPPED"


def test_prose_too_large_to_scan_for_secrets_does_not_pass(project, inline, monkeypatch):
    monkeypatch.setattr("crossreview_hooks.privacy.contents._WINDOW", 1000)
    monkeypatch.setattr("crossreview_hooks.privacy.contents.LARGEST_SCANNED", 1000)
    project.stage({"dump.md": "row\n" * 1000})
    assert inline.review(settings={"max_file_kb": 1})["verdict"] == "UNREVIEWED"
    assert "not scanned" in inline.review(settings={"max_file_kb": 1}, skip_reason="data")["notices"][0]


def test_a_history_too_long_to_list_is_refused_and_can_be_skipped(project, inline, model, monkeypatch):
    monkeypatch.setattr("crossreview_hooks.review.job.MAX_LISTED", 3)
    for number in range(4):
        project.commit({"a.py": f"a = {number}\n"})
    report = inline.review("push")
    assert (report["verdict"], model.requests) == ("UNREVIEWED", [])
    assert report["problems"][0]["kind"] == "too_large"
    assert inline.review("push", skip_reason="import")["verdict"] == "SKIPPED"


def test_a_long_history_reviewed_in_pieces_can_be_pushed(project, no_related_code, inline, model):
    project.add_remote()
    for number in range(4):
        project.commit({f"a{number}.py": "a = 1\n"})
    for piece in ("HEAD~4..HEAD~2", "HEAD~2..HEAD", "push"):
        assert inline.review(piece)["verdict"] == "APPROVED"
    assert len(model.requests) == 2


def test_only_the_failed_piece_of_a_split_file_is_repeated(project, no_related_code, inline, model):
    large(project, 1, 150)
    model.script(lambda request: Fail(500) if "+name0_300 " in request.prompt else reply())
    calls = inline.review()["usage"]["calls"]
    model.script(reply())
    report = inline.review()
    assert (calls, report["verdict"], report["usage"]["calls"]) == (7, "APPROVED", 1)
    assert "+name0_300 " in model.requests[-1].prompt


def test_a_file_over_the_limit_can_be_deleted(project, inline):
    project.commit({"dump.sql": "INSERT 1;\n" * 1000})
    project.stage({"dump.sql": None})
    assert inline.review(settings={"max_file_kb": 1})["verdict"] == "SKIPPED"
