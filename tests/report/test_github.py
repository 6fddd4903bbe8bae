import re
from urllib.parse import unquote

import pytest

from crossreview_hooks.report.github import render
from tests.report.samples import HOSTILE, filled_with, finding, outage, report


def annotations(of):
    """As the runner reads them: the level, the properties and the message."""
    *commands, verdict = render(of).splitlines()
    assert verdict == f"VERDICT: {of.verdict}"
    parts = [re.fullmatch(r"::(error|warning|notice) ([^:]*)::(.*)", command).groups() for command in commands]
    return [
        (level, dict(unquote(pair).split("=", 1) for pair in properties.split(",")), unquote(message))
        for level, properties, message in parts
    ]


@pytest.mark.parametrize("text", HOSTILE)
def test_text_makes_no_command_or_property(text):
    def shape(of):
        return [(level, list(properties)) for level, properties, _ in annotations(of)]

    assert shape(filled_with(text)) == shape(filled_with("plain"))


def test_a_finding_arrives_as_written():
    level, properties, message = annotations(report(findings=(finding(path="a,b:%0A.py", fix="100%\nsure"),)))[-1]
    assert (level, properties["file"], properties["line"]) == ("error", "a,b:%0A.py", "2")
    assert message.endswith("Fix: 100%\nsure")


def test_the_verdict_leads_with_every_gate():
    level, properties, message = annotations(report())[0]
    assert (level, properties) == ("error", {"title": "crossreview: REVISE"})
    assert message.splitlines()[1:] == ["Logic: 1 finding", "Error: no concerns", "Performance: skipped: no loop"]


def test_only_what_fails_the_job_is_an_error():
    assert {level for level, _, _ in annotations(outage())} == {"error"}
    assert {level for level, _, _ in annotations(outage(exit_code=0))} == {"warning"}
    assert annotations(report(findings=(finding(blocking=False, severity="low"),)))[-1][0] == "notice"
