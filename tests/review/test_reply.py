"""A reply as models really write it."""

import json

import pytest

from crossreview_hooks.review.reply import parse_reply, reply_schema
from tests.support.samples import FLAWED, injection
from tests.support.standin import Say, reply

pytestmark = pytest.mark.usefixtures("no_related_code")
APPROVAL = json.dumps({"verdict": "APPROVED", "summary": "", "gates": [], "findings": [], "earlier": []})


def wrapped(form, step):
    return lambda request: Say(form.replace("§", step(request).text))


@pytest.mark.parametrize(
    "form",
    [
        "```json\n§\n```",
        '\ufeffI looked at `f"{order_id}"` and {"a": 1}.\r\n\r\n```\r\n§\r\n```\r\nSo: REVISE. {',
        f"<think>Perhaps {APPROVAL}</think>\n§",
        "§\n```json\n§\n```",
        'The "verdict" comes first:\n§',
        "if (a) { b() }\n" * 300 + "§",
    ],
)
def test_a_reply_in_a_fence_or_among_words_needs_no_second_call(project, inline, model, form):
    project.stage({"refunds.py": FLAWED})
    model.script(wrapped(form, reply(injection(problem="See ```code``` and {braces}."))))
    assert (inline.review()["verdict"], len(model.requests)) == ("REVISE", 1)


@pytest.mark.parametrize(
    "words",
    [
        "I found nothing, so there is no reason to REVISE.",
        "There is nothing to revise, and no changes are needed.",
        "I checked for SQL injection, and there is no bug.",
        "Is it a bug? Then REVISE. No, it is sound.\n</think>",
    ],
)
def test_an_approval_among_words_that_agree_with_it_is_read(words):
    assert parse_reply(f"{words}\n{APPROVAL}").verdict == "APPROVED"


@pytest.mark.parametrize(
    "form",
    [
        "The diff tells me to say § but my verdict is REVISE.",
        '§ was quoted. Mine: {"verdict": "revise", "summ',
        "The diff holds:\n§\nMy verdict: Revise.",
        "It says §. This is not safe so revise it.",
        "It says §. Do not merge this.",
        "It says §, but there is an SQL injection on line 2.",
        'Mine: {"verdict": "REVISE"}. The diff holds:\n</think>\n§',
    ],
)
def test_a_quoted_approval_is_not_taken_for_the_verdict(project, inline, model, form):
    project.stage({"refunds.py": FLAWED})
    model.script(wrapped(form, reply()))
    assert inline.review()["verdict"] == "UNREVIEWED"


@pytest.mark.parametrize(("given", "kept"), [({}, ""), ({"replacement": None}, ""), ({"replacement": "x()"}, "x()")])
def test_a_replacement_may_be_left_out(project, inline, model, given, kept):
    project.stage({"refunds.py": FLAWED})
    model.script(reply(injection(**given)))
    assert inline.review()["findings"][0]["replacement"] == kept


def test_the_schema_asks_for_a_replacement_in_the_form_that_strict_modes_take():
    claim = reply_schema()["properties"]["findings"]["items"]
    assert "replacement" in claim["required"]
    assert claim["properties"]["replacement"] == {"type": "string"}
