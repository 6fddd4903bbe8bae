"""The action's review step, run from action.yml in a new clone each time, as a runner would."""

import json
import os
import re
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest
import yaml

from tests.support.project import BIN, CHECKOUT
from tests.support.samples import eventually
from tests.support.standin import finding, reply

pytestmark = [pytest.mark.usefixtures("quick_codex"), pytest.mark.slow]
ACTION = yaml.safe_load((CHECKOUT / "action.yml").read_text())
STEPS = ACTION["runs"]["steps"]
CART = "def total(items):\n    return sum(items) / len(items)\n"
DEFECT = finding("cart.py", "return sum(items) / len(items)")


class Runner:
    """Only the cached folder outlives a run: the clone and the reviewer's threads do not."""

    def __init__(self, project, model, folder):
        self.project, self.model, self.folder, self.runs = project, model, folder, 0
        self.cache = folder / "cache"
        self.fetches_receipts = False
        self.cache.mkdir(parents=True)
        self.remote = project.add_remote()
        project.git("checkout", "-q", "-b", "feature")

    def __call__(self, *clone_options, event=None, **inputs):
        self.runs += 1
        work, temp = self.folder / f"work{self.runs}", self.folder / f"temp{self.runs}"
        base, head = self.project.git("rev-parse", "main", "feature").split()
        self.project.git("push", "-qf", "origin", "main", "feature")
        self.project.git("clone", "-q", "-b", "feature", *clone_options, self.remote.as_uri(), work)
        self.project.at(work).git("checkout", "-q", "--detach")
        shutil.copytree(self.cache, temp / "crossreview-state")
        shutil.rmtree(self.project.home / ".codex/sessions", ignore_errors=True)
        (temp / "crossreview-venv").symlink_to(BIN.parent)
        pull = {"base": {"ref": "main", "sha": base}, "head": {"sha": head}}
        (temp / "event").write_text(json.dumps({"pull_request": pull} if event is None else event))

        step = next(step for step in STEPS if step.get("id") == "review")
        given = {name: spec["default"] for name, spec in ACTION["inputs"].items()} | inputs
        env = {name: given[re.fullmatch(r"\${{ inputs\.(\w+) }}", value)[1]] for name, value in step["env"].items()}
        paths = {"ACTION_PATH": CHECKOUT, "WORKSPACE": work, "EVENT_PATH": temp / "event"}
        paths |= {"OUTPUT": temp / "output", "STEP_SUMMARY": temp / "summary"}
        env |= {f"GITHUB_{name}": str(path) for name, path in paths.items()} | {"RUNNER_TEMP": str(temp)}
        if self.fetches_receipts:
            fetch = next(step for step in STEPS if step.get("id") == "receipts")
            login = {"TOKEN": "dummy", "GITHUB_SERVER_URL": "https://forge.invalid"}
            assert self.project.at(temp).run("bash", "-ec", fetch["run"], env=env | login).output == ""
            self.project.at(work).git("remote", "set-url", "origin", work / "gone")  # the review has no login
        before = len(self.model.requests)
        result = self.project.at(temp).run("bash", "-eo", "pipefail", "-c", step["run"], env=env)
        assert not result.stderr

        shutil.rmtree(self.cache)
        shutil.copytree(temp / "crossreview-state", self.cache)
        outputs = dict(line.split("=", 1) for line in (temp / "output").read_text().splitlines())
        return SimpleNamespace(
            code=result.returncode,
            log=result.stdout,
            summary=(temp / "summary").read_text(),
            outputs=outputs,
            report=json.loads((temp / outputs["json"]).read_text()) if "json" in outputs else None,
            requests=self.model.requests[before:],
        )


@pytest.fixture
def runner(project, model, tmp_path):
    return Runner(project, model, tmp_path / "runner")


def test_rounds_and_reuse_outlive_force_pushes(project, model, runner):
    project.commit({"cart.py": CART, "tax.py": "def tax(price):\n    return price * untouched_rate\n"})
    model.script(reply(DEFECT))
    first = runner()
    assert (first.code, first.outputs["verdict"], len(first.requests)) == (1, "REVISE", 1)
    assert "::error file=cart.py,line=2," in first.log
    assert "Scripted defect" in first.summary
    assert f"dismiss {first.report['findings'][0]['id']} --share" in first.summary

    project.stage({"cart.py": CART.replace("len(items)", "max(len(items), 1)")})
    project.git("commit", "-q", "--amend", "--no-edit")
    model.script(reply())
    second = runner()
    assert (second.code, second.report["verdict"], second.report["round"]) == (0, "APPROVED", 2)
    assert {file["path"]: file["status"] for file in second.report["files"]} == {
        "cart.py": "reviewed",
        "tax.py": "reused",
    }
    assert "untouched_rate" not in second.requests[-1].prompt

    project.git("checkout", "-q", "main")
    project.commit({"other.py": "x = 1\n"})
    project.git("rebase", "-q", "main", "feature")
    rebased = runner()
    assert (rebased.report["verdict"], rebased.report["replayed"], rebased.requests) == ("APPROVED", True, [])


def test_the_pull_request_neither_sets_the_policy_nor_runs(project, model, runner, tmp_path):
    trap = f"open({str(tmp_path / 'ran')!r}, 'w')\n"
    modules = ("crossreview_hooks/__init__.py", "click.py", "sitecustomize.py", "json.py", "git/__init__.py")
    own = {
        ".crossreview.yaml": "mode: warn\nreviewer: none\nexclude: ['*']\n",
        ".crossreview-dismissed.yaml": "abc123:\n  reason: Fine by me\n",
    }
    project.commit({"cart.py": CART, **own, **dict.fromkeys(modules, trap)})
    model.script(reply(DEFECT))
    run = runner()
    assert (run.code, run.outputs["verdict"]) == (1, "REVISE")
    assert "This change adds a dismissal of abc123: Fine by me" in run.summary
    assert not (tmp_path / "ran").exists()


def test_a_leaked_secret_is_not_kept_in_the_cache(project, runner):
    project.commit({"cart.py": CART})
    assert runner(reviewer="none").code == 0
    assert (runner.cache / "attempts.pack").exists()
    project.commit({"keys.py": f'KEY = "{"AKIA" + "Q7ZP3XK2M5WD4RTB"}"\n'})
    assert runner(reviewer="none").outputs["verdict"] == "REVISE"
    assert os.listdir(runner.cache) == ["ledger.sqlite"]


@pytest.mark.parametrize("allowed", [True, False])
def test_under_pull_request_target_the_state_comes_only_from_such_a_run_of_this_workflow(project, tmp_path, allowed):
    trusted = {"event": "pull_request_target", "workflow_id": 7}
    runs = {1: trusted, 2: trusted, 3: trusted, 4: trusted | {"workflow_id": 8}, 5: trusted | {"event": "pull_request"}}
    artifacts = [{"created_at": f"2027-01-0{run}", "expired": run == 3, "workflow_run": {"id": run}} for run in runs]
    answers = {f"runs/{run}": {"id": run, **fields} for run, fields in (runs | {9: trusted}).items()}
    answers["artifacts?name=crossreview-review-pr1&per_page=20"] = {"artifacts": artifacts}

    class GitHub(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if allowed and self.headers["Authorization"] == "Bearer dummy" else 403)
            self.end_headers()
            self.wfile.write(json.dumps(answers[self.path.removeprefix("/repos/shop/shop/actions/")]).encode())

    (tmp_path / "crossreview-venv").symlink_to(BIN.parent)
    (tmp_path / "output").touch()
    step = next(step for step in STEPS if step.get("id") == "earlier")
    with HTTPServer(("127.0.0.1", 0), GitHub) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        github = {"API_URL": f"http://127.0.0.1:{server.server_port}", "REPOSITORY": "shop/shop", "RUN_ID": 9}
        github |= {"ACTION_PATH": CHECKOUT, "OUTPUT": tmp_path / "output"}
        env = {f"GITHUB_{name}": str(value) for name, value in github.items()}
        env |= {"ARTIFACT": "crossreview-review-pr1", "TOKEN": "dummy"}
        result = project.at(tmp_path).run("bash", "-c", step["run"], env=env)
        server.shutdown()
    assert result.returncode == 0, result.output
    assert (tmp_path / "output").read_text() == ("run=2\n" if allowed else "")
    assert ("actions: read" in result.stdout) != allowed


def test_trusted_receipts_spare_the_review(project, model, tmp_path):
    project.commit({".crossreview.yaml": "receipts: trust\nbackground: false\n"})
    runner = Runner(project, model, tmp_path / "runner")
    runner.fetches_receipts = True
    project.crossreview("install")
    project.commit({"cart.py": CART})
    model.script(reply())
    project.git("push", "origin", "feature")
    eventually(lambda: project.git("ls-remote", "origin", "refs/notes/crossreview"))
    result = runner()
    assert (result.outputs["verdict"], result.requests) == ("APPROVED", [])


def test_a_damaged_cache_is_no_obstacle(project, runner):
    project.commit({"cart.py": CART})
    for name in ("ledger.sqlite", "attempts.pack"):
        (runner.cache / name).write_text("not what it was " * 100)
    run = runner(reviewer="none")
    assert run.outputs["verdict"] == "SKIPPED"
    assert "The ledger was damaged" in run.summary


@pytest.mark.parametrize("branches", ["--single-branch", "--no-single-branch"])
def test_a_shallow_checkout_fails_even_in_warn_mode(project, runner, branches):
    project.commit({"cart.py": CART})
    project.commit({"tax.py": "x = 1\n"})
    run = runner("--depth=1", branches, mode="warn")
    assert run.code in (2, 3)
    assert run.outputs == {"verdict": "UNREVIEWED"}
    assert "fetch-depth: 0" in run.log
    assert "fetch-depth: 0" in run.summary


def test_another_event_is_an_error(runner):
    run = runner(event={"ref": "refs/heads/main"})
    assert run.code == 2
    assert "reviews a pull request" in run.log


def test_no_script_holds_an_expression():
    scripts = [step["run"] for step in STEPS if "run" in step]
    assert scripts
    assert not any("${{" in script for script in scripts)


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_actionlint_accepts_the_action_and_the_manuals_workflow(project):
    workflow = re.search(r"```yaml\n(name:.*?)```", (CHECKOUT / "docs/ci.md").read_text(), re.DOTALL)[1]
    # actionlint reads only an action's metadata, so the steps are also given to it as a workflow's.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    steps = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"a": {"runs-on": "ubuntu-latest", "steps": STEPS}}}
    project.write(
        {
            "action.yml": (CHECKOUT / "action.yml").read_text(),
            ".github/workflows/manual.yml": re.sub(r"OWNER/crossreview@\S+", "./", workflow),
            ".github/workflows/steps.yml": yaml.safe_dump(steps),
        }
    )
    result = subprocess.run(["actionlint"], cwd=project.root, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_fresh_is_the_way_out_of_a_deadlock(project, model, runner):
    project.env["CROSSREVIEW_MAX_ROUNDS"] = "1"
    project.commit({"cart.py": CART})
    model.script(reply(DEFECT))
    assert runner().outputs["verdict"] == "DEADLOCK"
    project.commit({"cart.py": CART.replace("len(items)", "max(len(items), 1)")})
    model.script(reply())
    assert runner(fresh="true").outputs["verdict"] == "APPROVED"


def test_a_rewritten_base_costs_a_review_and_keeps_the_finding(project, model, runner):
    project.git("checkout", "-q", "main")
    old_base = project.commit({"shared/rates.py": "rate = 1\n"})
    project.git("checkout", "-qB", "feature")
    project.commit({"cart.py": CART})
    model.script(reply(DEFECT))
    first = runner()
    project.git("checkout", "-q", "main")
    project.stage({"shared/rates.py": "rate = 2\n"})
    project.git("commit", "-q", "--amend", "--no-edit")
    project.git("rebase", "-q", "--onto", "main", old_base, "feature")
    model.script(reply(earlier="open"))
    second = runner()
    assert second.outputs["verdict"] == "REVISE"
    assert second.requests[-1].earlier == [first.report["findings"][0]["id"]]


def test_an_error_that_quotes_the_pull_request_is_one_annotation(project, runner):
    project.commit({".crossreview-dismissed.yaml": '"a\\n::notice::forged": {nonsense: 1}\n'})
    run = runner()
    assert run.code == 2
    (line,) = run.log.splitlines()
    assert line.startswith("::error title=")
