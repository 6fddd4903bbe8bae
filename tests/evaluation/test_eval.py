"""`crossreview eval`, from the question to the report."""

import io
import json
import signal

import pytest
from markdown_it import MarkdownIt

from tests.evaluation.shop import is_scoring, outcomes, score, sharp_eyed
from tests.support.samples import FIXED, FLAWED, fake_token, injection, module
from tests.support.standin import Fail, Hold, Say, look_up, read, reply

QUOTA = Fail(429, {"type": "insufficient_quota", "code": "insufficient_quota", "message": "No quota."})


@pytest.fixture
def evaluate(cli, quick_codex):
    def run(*options, code=0):
        return json.loads(cli("eval", "--yes", "--jobs", 1, "--format", "json", *options, code=code).out)

    return run


def test_it_counts_what_was_found_and_blocked_and_touches_nothing(shop, model):
    project = shop.project
    commit, fix = shop.regression()
    shop.ordinary("cart")
    project.write({"cart.py": "edited = True\n"})

    def state():
        return [project.git(*command) for command in (["for-each-ref"], ["status", "--short"], ["count-objects"])]

    before = state()
    model.script(sharp_eyed())
    report = project.json("eval", "--yes")

    assert outcomes(report) == [["caught"], ["passed"]]
    regression = report["cases"][0]
    assert (regression["commit"], regression["fix"], regression["fix_subject"]) == (commit, fix, "Quote the id")
    assert regression["results"][0]["findings"][0]["matches_fix"]
    (summary,) = report["summaries"]
    rates = [(summary[name]["count"], summary[name]["of"]) for name in ("found", "caught", "ordinary_blocked")]
    assert rates == [(1, 1), (1, 1), (0, 1)]
    assert (summary["requests"]["mean"], summary["tokens"]["mean"], report["scoring_cost"]["requests"]) == (1, 110, 1)
    assert report["expected_calls"] == {"reviews": 2, "scoring": 1, "saved": 0}
    assert len(model.requests) == 3
    assert state() == before
    assert not (project.root / ".git/crossreview/ledger.sqlite").exists()


def test_the_reviewer_sees_nothing_later(shop, quick_codex, model):
    project = shop.project
    project.commit({"AGENTS.md": "# Rules\n\nReview every query closely.\n"})
    later = {"AGENTS.md": "# Rules\n\nHINDSIGHT: quote ids.\n", "caller.py": "release(cur, HINDSIGHT)\n"}
    shop.regression(message="HINDSIGHT\n\nRegression from {}", later=later)
    project.add_remote()
    project.stage({"refunds.py": FLAWED + "staged = 'HINDSIGHT'\n"})
    model.script(reply(injection(title="HINDSIGHT")))
    found = project.review()["findings"][0]["id"]
    assert project.crossreview("dismiss", found, "--reason", "HINDSIGHT").returncode == 0

    quick_codex.unlink()  # only the real one calls tools
    model.requests.clear()
    model.script(read("refunds.py"), read("caller.py"), look_up("search", pattern="release|quote"), reply())
    report = project.json("eval", "--yes", "--ordinary", 0, env={"CROSSREVIEW_POLICY_FROM": "main"})
    assert outcomes(report) == [["missed"]]
    assert "DELETE FROM holds" in model.requests[-1].tool_outputs[0]
    assert "Review every query closely" in model.requests[0].text
    for request in model.requests:
        assert "HINDSIGHT" not in request.text
        assert "id = ?" not in request.text


def test_todays_withhold_and_the_masks_hold_for_reviewer_and_scorer(shop, evaluate, model, tmp_path):
    token = fake_token()
    hidden = {"private/rates.py": "rate = 'UNSEEN'\n", ".env": "A=UNSEEN\n", "[old].py": module("UNSEEN")}
    later = {"private/rates.py": "rate = 'UNSEEN 2'\n", "client.py": f"token = '{fake_token(2)}'\n"}
    shop.regression(
        message=f"Quote it, with {token}\n\nBug in {{}}",
        beside=hidden | {"client.py": f"token = '{token}'\n"},
        later=later,
    )
    shop.project.git("mv", "[old].py", "private/moved.py")
    shop.project.commit({".crossreview.yaml": "withhold: [private/]\n"})
    policy = tmp_path / "lax.yaml"
    policy.write_text("guidance: Mind the queries.\n")

    model.script(sharp_eyed())
    assert outcomes(evaluate("--ordinary", 0, "--policy", policy)) == [["caught"]]
    assert [is_scoring(request) for request in model.requests] == [False, True]
    assert "Mind the queries." in model.requests[0].text
    assert FIXED.splitlines()[1] in model.requests[1].prompt
    for request in model.requests:
        for secret in ("UNSEEN", "private/", token, fake_token(2)):
            assert secret not in request.text


@pytest.mark.parametrize("is_behind", [False, True])
def test_a_withheld_file_is_followed_back_through_its_moves(shop, evaluate, model, is_behind):
    project = shop.project
    _, fix = shop.regression(beside={"first.py": module("UNSEEN")})
    project.commit({"private/readme.py": "", ".crossreview.yaml": "withhold: [private/]\n"})
    for old, new in (("first.py", "second.py"), ("second.py", "private/third.py")):
        project.git("mv", old, new)
        project.commit({}, "Move it")
    project.commit({"private/third.py": "rewritten = True\n"})
    if is_behind:
        project.add_remote()
        project.git("reset", "--hard", fix)

    model.script(sharp_eyed())
    assert outcomes(evaluate("--ordinary", 0)) == [["caught"]]
    assert not any("UNSEEN" in request.text for request in model.requests)


def test_a_case_that_can_never_count_is_named_beforehand_and_costs_nothing(shop, cli, quick_codex, model, tmp_path):
    commit = shop.project.commit({"refunds.py": FLAWED})
    fix = shop.project.commit({"notes.md": "Do not call it.\n"})
    huge = shop.project.commit({"table.py": f"table = {'first(row) or ' * 20_000}None\n" + module("table", 200)})
    saved = tmp_path / "cases.tsv"
    saved.write_text(f"commit\tfix\n{commit}\t{fix}\n{huge}\t\n")
    listing = cli("eval", "--cases", saved, "--dry-run").out
    assert f"{commit[:12]} cannot be counted: Every file of its fix" in listing
    assert f"{huge[:12]} cannot be counted: table.py:1" in listing
    assert "Run the same command again" not in cli("eval", "--cases", saved, code=3).out
    assert not model.requests


def test_a_dry_run_says_that_a_reviewer_cannot_be_asked(shop, cli, monkeypatch):
    monkeypatch.delenv("GEMINI_API_KEY", raising=False)
    shop.ordinary("cart")
    assert "GEMINI_API_KEY" in cli("eval", "--dry-run", "--reviewer", "gemini/some-model").out


def test_three_outages_or_rejections_in_a_row_stop_it(shop, evaluate, model):
    for name in ("cart", "stock", "tax", "post"):
        shop.ordinary(name)
    model.script(Fail(500), Fail(500), Fail(404, {"code": "model_not_found", "message": "The model does not exist."}))
    report = evaluate(code=3)
    assert outcomes(report) == [["failed"], ["failed"], ["failed"], ["pending"]]
    assert report["stopped_by"]["kind"] == "model"


@pytest.mark.parametrize(("severity", "matches", "status"), [("low", [1], "found"), ("high", [], "missed")])
def test_a_block_counts_only_for_the_known_defect(shop, evaluate, model, severity, matches, status):
    shop.regression()
    model.script(reply(injection(severity=severity)), score(*matches))
    report = evaluate()
    assert outcomes(report) == [[status]]
    assert report["summaries"][0]["caught"]["count"] == 0


def test_a_failed_review_is_neither_a_miss_nor_a_pass(shop, evaluate, model):
    shop.regression()
    shop.ordinary("cart")
    model.script(Fail(500), Say("Looks fine to me."))
    report = evaluate(code=3)
    (summary,) = report["summaries"]
    assert outcomes(report) == [["failed"], ["failed"]]
    assert [case["results"][0]["problem"]["kind"] for case in report["cases"]] == ["outage", "invalid"]
    assert (summary["found"]["of"], summary["ordinary_blocked"]["of"], summary["not_counted"]) == (0, 0, 2)

    model.script(sharp_eyed())
    assert outcomes(evaluate()) == [["caught"], ["passed"]]


def test_a_failed_scoring_is_no_miss_and_costs_no_second_review(shop, evaluate, model):
    shop.regression()
    for steps in ([reply(injection()), Say("Yes.")], [score(7)]):
        model.script(*steps)
        report = evaluate(code=3)
        assert (outcomes(report), report["summaries"][0]["found"]["of"]) == ([["unscored"]], 0)

    model.requests.clear()
    model.script(score(1))
    assert outcomes(evaluate()) == [["caught"]]
    assert len(model.requests) == 1


def test_it_stops_on_quota_and_goes_on_without_paying_twice(shop, quick_codex, model):
    for name in ("cart", "stock", "tax"):
        shop.ordinary(name)
    model.script(reply(), QUOTA)
    stopped = shop.project.json("eval", "--yes", "--jobs", 1)
    assert outcomes(stopped) == [["passed"], ["failed"], ["pending"]]
    assert (stopped["stopped_by"]["kind"], stopped["complete"], len(model.requests)) == ("quota", False, 2)

    model.script(reply())
    assert outcomes(shop.project.json("eval", "--yes")) == [["passed"]] * 3
    assert len(model.requests) == 4
    assert shop.project.crossreview("eval").returncode == 0  # with nothing to spend, it asks nothing
    assert len(model.requests) == 4


def test_ctrl_c_loses_not_even_part_of_a_review(shop, quick_codex, model):
    project = shop.project
    project.commit({"refunds.py": FLAWED})
    held = Hold()
    model.script(reply(), held)
    env = {"CROSSREVIEW_CHAIN": "always"}
    expected = project.json("eval", "--dry-run", env=env)["expected_calls"]["reviews"]
    assert expected > 1
    with project.start("crossreview", "eval", "--yes", env=env) as running:
        assert held.reached.wait(60)
        running.send_signal(signal.SIGINT)
        assert "run it again" in running.communicate(timeout=30)[1]
        held.release.set()
    assert running.returncode == 130

    model.script(reply())
    assert outcomes(project.json("eval", "--yes", env=env)) == [["passed"]]
    assert len(model.requests) == expected + 1


def test_a_result_is_reused_only_under_the_same_settings(shop, evaluate, model):
    shop.ordinary("cart")
    project = shop.project
    config = project.home / ".codex/config.toml"

    def requests_for(*options):
        model.requests.clear()
        evaluate(*options)
        return len(model.requests)

    assert [requests_for(), requests_for("--timeout", 99), requests_for("--fresh")] == [1, 0, 1]
    assert requests_for("--reasoning", "low") == 1
    project.write({".crossreview.yaml": "block_on: low\n"})
    assert requests_for() == 1
    config.write_text(f'model = "another"\n{config.read_text()}')
    assert [requests_for(), requests_for()] == [1, 0]


@pytest.mark.parametrize(("answer", "code", "requests"), [("", 2, 0), ("n\n", 0, 0), ("y\n", 0, 1)])
def test_it_asks_before_spending(shop, cli, quick_codex, model, monkeypatch, answer, code, requests):
    shop.ordinary("cart")
    monkeypatch.setattr("sys.stdin", io.StringIO(answer))
    assert "Expect 1 call" in cli("eval", code=code).err
    assert len(model.requests) == requests


def test_a_comparison_says_what_is_within_noise(shop, quick_codex, model):
    shop.regression()
    sharp = sharp_eyed()
    model.script(lambda request: reply() if request.body["reasoning"]["effort"] == "low" else sharp)
    text = shop.project.crossreview("eval", "--yes", "--reasoning", "high", "--reasoning", "low").stdout
    assert "high: found, and would have blocked" in text
    assert "low: missed" in text
    assert "Defects found: more in 0 and fewer in 1 of 1 case, which is within noise" in text
    assert "model-labelled" in text


def test_history_and_findings_stay_text(shop, cli, quick_codex, model):
    odd = f"<img src=x> [a](b) | \x1b[2J @all {fake_token()}"
    commit = shop.project.commit({"refunds.py": FLAWED}, odd)
    shop.project.commit({"refunds.py": FIXED}, f"{odd}\n\nBug in {commit}")
    lines = f"{odd}\n\n# Title\nDefects found"
    model.script(reply(injection(title=lines, problem=lines)), Say(json.dumps({"reason": lines, "matches": [1]})))
    for options in (["--dry-run"], ["--yes"]):
        text = cli("eval", *options).out
        assert "\x1b" not in text
        assert fake_token() not in text
        assert "\n# Title" not in text
        html = MarkdownIt("commonmark").enable("table").render(cli("eval", *options, "--format", "markdown").out)
        assert "&lt;img" in html
        assert not any(markup in html for markup in ("<img", "<a ", "<h1", "\x1b"))
