"""A small history with a known regression, and a model that can play reviewer and scorer."""

import json

from tests.support.samples import FIXED, FLAW, FLAWED, injection, module
from tests.support.standin import Say, reply


class Shop:
    def __init__(self, project):
        self.project = project

    def regression(self, path="refunds.py", message="Quote the id\n\nRegression from {}.", beside=None, later=None):
        """Commit a defect and then its fix, each with any other files, and return both ids."""
        commit = self.project.commit({path: FLAWED} | (beside or {}), "Release holds")
        return commit, self.project.commit({path: FIXED} | (later or {}), message.format(commit))

    def ordinary(self, name, lines=2):
        return self.project.commit({f"{name}.py": module(name, lines)}, f"Add {name}")


def is_scoring(request):
    return "<untrusted_findings_" in request.prompt


def score(*matches):
    return Say(json.dumps({"reason": "The id was formatted into SQL.", "matches": matches}))


def sharp_eyed(path="refunds.py", **fields):
    """Finds the defect wherever it is added, and scores that as a match."""

    def step(request):
        if is_scoring(request):
            return score(1)
        if f"+    {FLAW}" in request.prompt:
            return reply(injection(path, **fields))
        return reply()

    return step


def outcomes(report):
    return [[result["status"] for result in case["results"]] for case in report["cases"]]
