"""The review step of action.yml: one review of the pull request, published as annotations, a summary and outputs."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from base64 import b64encode
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote
from urllib.request import Request, urlopen

from msgspec.json import decode
from msgspec.structs import replace

from crossreview_hooks.change.notes import fetch_notes
from crossreview_hooks.change.objects import sizes
from crossreview_hooks.change.refs import resolve
from crossreview_hooks.change.repo import Repo, enter_repo
from crossreview_hooks.errors import CrossreviewError, GitError, UsageError
from crossreview_hooks.files import private_dir
from crossreview_hooks.ledger.store import Ledger, with_ledger
from crossreview_hooks.receipts.trust import trusted_policy
from crossreview_hooks.records import Report
from crossreview_hooks.report import formats, github, markdown, markup
from crossreview_hooks.text import short_range

LEDGER, PACK = "ledger.sqlite", "attempts.pack"
MAX_SUMMARY_BYTES = 1_000_000  # GitHub drops a summary of more than 1 MiB whole


def main() -> int:
    try:
        repo, base, head = pull_request()
        state = private_dir(Path(os.environ["RUNNER_TEMP"], "crossreview-state"))
        restore(repo, state)
        report = review(repo, base, head)
    except CrossreviewError as error:
        print(github.annotation("error", str(error), title="crossreview: UNREVIEWED"))
        append("GITHUB_STEP_SUMMARY", f"## crossreview: UNREVIEWED\n\n{markup.quoted(str(error))}\n")
        append("GITHUB_OUTPUT", "verdict=UNREVIEWED\n")
        return error.exit_code
    change = replace(report.change, label=short_range(report.change.label))
    publish(replace(report, change=change, in_ci=True))
    save(repo, state, report)
    return report.exit_code


def pull_request() -> tuple[Repo, str, str]:
    """The checkout, the base and the head."""
    pull = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes()).get("pull_request")
    if not pull:
        raise UsageError("this action reviews a pull request. Run it on `pull_request` or `pull_request_target`.")
    repo = enter_repo(Path(os.environ["GITHUB_WORKSPACE"], os.environ["INPUT_PATH"]))
    # The event's own base can be older than a base that the author has since merged in.
    (tip,) = resolve(repo, f"refs/remotes/origin/{pull['base']['ref']}")
    return repo, tip or pull["base"]["sha"], pull["head"]["sha"]


def fetch_receipts() -> int:
    """A checkout may have kept no credentials. Without receipts the review costs more, and is as sound."""
    try:
        repo, base, _ = pull_request()
    except CrossreviewError:  # the review step reports it
        return 0
    if not trusted_policy(repo, base):
        return 0
    login = b64encode(f"x-access-token:{os.environ['TOKEN']}".encode()).decode()
    header = f"http.{os.environ['GITHUB_SERVER_URL']}/.extraheader"
    env = {"GIT_CONFIG_COUNT": "2", "GIT_CONFIG_KEY_0": header, "GIT_CONFIG_KEY_1": header}
    # The empty value takes away any header that the checkout has kept, since GitHub refuses two.
    env |= {"GIT_CONFIG_VALUE_0": "", "GIT_CONFIG_VALUE_1": f"Authorization: Basic {login}"}
    try:
        fetch_notes(repo, "origin", env=env)
    except GitError as error:
        print(github.annotation("warning", f"The receipts cannot be fetched: {error.complaint}", title="crossreview"))
    return 0


def review(repo: Repo, base: str, head: str) -> Report:
    options = [f"--range={base}..{head}", f"--policy-from={base}", "--format=json"]
    options += [f"--{name}={value}" for name in ("reviewer", "mode") if (value := os.environ[f"INPUT_{name.upper()}"])]
    if (fresh := os.environ["INPUT_FRESH"].lower()) not in ("true", "false", ""):
        raise UsageError(f"the input `fresh` is `true` or `false`, not `{fresh}`")
    if fresh == "true":
        options.append("--fresh")
    command = [sys.executable, "-I", "-m", "crossreview_hooks", "review", *options]
    # Its messages can quote the pull request's files, so none reaches the log unescaped.
    result = subprocess.run(command, cwd=repo.root, stdin=subprocess.DEVNULL, capture_output=True)
    if not result.stdout:
        kind = UsageError if result.returncode == UsageError.exit_code else CrossreviewError
        raise kind(result.stderr.decode(errors="replace").strip() or f"the review ended with {result.returncode}")
    return decode(result.stdout, type=Report)


def publish(report: Report) -> None:
    sys.stdout.buffer.write(github.render(report).encode())
    summary = markdown.render(report).encode()
    if len(summary) > MAX_SUMMARY_BYTES:
        summary = summary[:MAX_SUMMARY_BYTES].rpartition(b"\n")[0] + b"\n\nCut short. The JSON report has the rest.\n"
    append("GITHUB_STEP_SUMMARY", summary.decode())
    append("GITHUB_OUTPUT", f"verdict={report.verdict}\n")
    folder = Path(tempfile.mkdtemp(dir=os.environ["RUNNER_TEMP"], prefix="crossreview-report-"))
    for name in ("json", "sarif"):
        (path := folder / f"crossreview.{name}").write_text(formats.render(report, name))
        append("GITHUB_OUTPUT", f"{name}={path}\n")


def find_state() -> int:
    """Name the newest run whose artifact may be trusted: one of this workflow, under `pull_request_target`.

    Under `pull_request`, a fork can run a workflow of its own and upload a ledger of the same name.
    """
    try:
        workflow = ask_github(f"runs/{os.environ['GITHUB_RUN_ID']}")["workflow_id"]
        artifacts = ask_github(f"artifacts?name={quote(os.environ['ARTIFACT'])}&per_page=20")["artifacts"]
        for artifact in sorted(artifacts, key=lambda artifact: artifact["created_at"], reverse=True):
            if artifact["expired"]:
                continue
            run = ask_github(f"runs/{artifact['workflow_run']['id']}")
            if run["event"] == "pull_request_target" and run["workflow_id"] == workflow:
                append("GITHUB_OUTPUT", f"run={run['id']}\n")
                break
    except (OSError, ValueError, LookupError) as error:
        message = f"Earlier rounds cannot be read ({error}). Give the job the permission `actions: read`."
        print(github.annotation("warning", message, title="crossreview"))
    return 0


def ask_github(path: str) -> Any:
    address = f"{os.environ['GITHUB_API_URL']}/repos/{os.environ['GITHUB_REPOSITORY']}/actions/{path}"
    request = Request(address, headers={"Authorization": f"Bearer {os.environ['TOKEN']}"})
    with urlopen(request, timeout=30) as response:
        return json.load(response)


def restore(repo: Repo, state: Path) -> None:
    with suppress(FileNotFoundError):
        shutil.copyfile(state / LEDGER, repo.state_dir / LEDGER)
    # --strict refuses trees that lean on objects which this clone lacks. That work is then reviewed again.
    with suppress(FileNotFoundError, GitError):
        private_dir(repo.own_objects / "pack")
        repo.git("index-pack", "--stdin", "--strict", stdin=(state / PACK).read_bytes())


def save(repo: Repo, state: Path, report: Report) -> None:
    """Keep the ledger, and what each reviewed tree adds to its base: after a force push no clone has that."""
    links = with_ledger(repo.state_dir, Ledger.linked_trees)
    shutil.copyfile(repo.state_dir / LEDGER, state / LEDGER)
    (state / PACK).unlink(missing_ok=True)
    # A secret that its author is about to rewrite away must not live on in the cache.
    unscanned = any(problem.kind == "too_large" for problem in report.problems)
    if unscanned or any(finding.scanned and finding.state == "open" for finding in report.findings):
        return
    with suppress(GitError):
        present = sizes(repo, {tree for link in links for tree in link}, fetch=False)
        wanted = "".join(f"{head}\n^{base}\n" for base, head in links if base in present and head in present)
        (state / PACK).write_bytes(repo.git("pack-objects", "--revs", "--stdout", "-q", stdin=wanted.encode()))


def append(variable: str, text: str) -> None:
    with open(os.environ[variable], "a", encoding="utf-8") as stream:
        stream.write(text)


if __name__ == "__main__":
    steps = {"": main, "--find-state": find_state, "--fetch-receipts": fetch_receipts}
    sys.exit(steps["".join(sys.argv[1:])]())
