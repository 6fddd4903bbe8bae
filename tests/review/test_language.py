"""The `language` setting."""

import pytest

from tests.support.samples import FIXED, FLAWED, injection
from tests.support.standin import reply

pytestmark = pytest.mark.usefixtures("no_related_code")


def test_english_adds_nothing_to_the_prompt(project, inline, model):
    project.stage({"refunds.py": FLAWED})
    inline.review()
    assert "<language>" not in model.requests[0].prompt


def test_every_round_asks_for_the_users_language_over_the_repositorys(project, inline, model):
    project.commit({".crossreview.yaml": "language: German\n"})
    project.at(project.home).write({".config/crossreview/config.yaml": "language: 日本語\n"})
    project.stage({"refunds.py": FLAWED})
    model.script(reply(injection(title="注文番号が埋め込まれる")), reply())
    assert inline.review()["findings"][0]["title"] == "注文番号が埋め込まれる"
    project.stage({"refunds.py": FIXED})
    inline.review()
    assert ["language: 日本語\n</language>" in request.prompt for request in model.requests] == [True, True]
    assert "German" not in model.requests[0].prompt


def test_another_language_keeps_the_review_and_its_ids(project, inline, model):
    project.stage({"refunds.py": FLAWED})
    model.script(reply(injection()))
    first = inline.review()
    again = inline.review(settings={"language": "French"})
    assert (again["replayed"], again["findings"][0]["id"]) == (True, first["findings"][0]["id"])


def test_the_code_for_norwegian_is_not_read_as_a_switch(project, inline, model):
    project.commit({".crossreview.yaml": "language: no\n"})
    project.stage({"refunds.py": FLAWED})
    inline.review()
    assert "language: no\n</language>" in model.requests[0].prompt
