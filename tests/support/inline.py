"""The pipeline run in the test's own process, with a scripted reviewer in place of a client program.

For tests that need many reviews. Git, the ledger, masking and the view are all real.
"""

import uuid

import msgspec

from crossreview_hooks.change import scopes
from crossreview_hooks.config.load import load_settings
from crossreview_hooks.jobs.client import mark_shown
from crossreview_hooks.ledger.store import with_ledger
from crossreview_hooks.records import Dismissal, ReviewerInfo, Usage
from crossreview_hooks.review import pipeline
from crossreview_hooks.review.job import Job, checked
from crossreview_hooks.review.run import start_run
from crossreview_hooks.review.scope import change_of
from crossreview_hooks.reviewers.base import Answer, Readiness, ReviewerError
from tests.support.standin import Fail, Request


class Inline:
    """Plays the stand-in's script, and notes its requests in `model.requests`."""

    def __init__(self, repo, model, reviewers=None):
        """`reviewers` opens others in place of the scripted one."""
        self.repo, self.model = repo, model
        self.reviewers = reviewers or (lambda names, *_: dict.fromkeys(names, self))
        self.reads_files = True
        self.lost_threads = set()

    def prepare(self):
        return Readiness(ReviewerInfo("scripted", notes=() if self.reads_files else ("No tools.",)), self.reads_files)

    def ask(self, call, cancel, progress):
        if call.thread in self.lost_threads:
            raise ReviewerError("thread_gone", "No such thread.")
        thread = call.thread or uuid.uuid4().hex
        message = {"role": "user", "content": [{"text": call.prompt}]}
        request = Request({"input": [message], "prompt_cache_key": thread}, 0, {})
        request.view = call.view
        step = self.model.next_step(request)
        while callable(step):
            step = step(request)
        if isinstance(step, Fail):
            raise ReviewerError("auth" if step.status == 401 else "outage", f"Status {step.status}.")
        return Answer(text=step.text, thread=thread, usage=Usage(), reviewer=self.prepare().info)

    def review(self, scope="staged", *, shown=True, settings=None, **options):
        """The JSON report. `scope` is staged, worktree, branch, push or a range."""
        repo = self.repo
        settings = load_settings(repo, **(settings or {}))
        change = scopes.commit_range(repo, scope) if ".." in scope else change_of(repo, settings, scope)
        return self.run(Job(change=change, settings=settings, **options), shown=shown)

    def run(self, job, shown=True):
        repo = self.repo

        def review(ledger):
            return pipeline.review(start_run(repo, ledger, job), self.reviewers)

        job = checked(repo, job)
        report = with_ledger(repo.state_dir, review)
        if shown:
            mark_shown(repo, report)
        return msgspec.json.decode(msgspec.json.encode(report))

    def dismiss(self, finding_id, reason="Not a defect."):
        def dismiss(ledger):
            found = ledger.finding(finding_id)
            ledger.dismiss(Dismissal(id=finding_id, reason=reason, title=found.title, severity=found.severity))

        with_ledger(self.repo.state_dir, dismiss)
