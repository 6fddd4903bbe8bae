import os
import threading

import pytest

from crossreview_hooks.advisor.config import load_config, load_keys
from crossreview_hooks.advisor.server import Session
from crossreview_hooks.errors import CrossreviewError, UsageError
from tests.advisor.samples import THREAD, codex_transcript, said
from tests.support.standin import Fail, Say


@pytest.fixture
def session(repo):
    return Session()


def consult(session, question="Is this right?", **meta):
    return session.consult(question, "", meta, None, threading.Event())


def prepend(path, line):
    path.write_text(f"{line}\n{path.read_text()}")


def test_without_a_transcript_the_question_goes_alone_and_the_answer_says_so(project, session, advisor):
    codex_transcript(project, said("user", "Another session."))
    answer = consult(session)
    assert answer.startswith("Scripted advice.")
    assert "Only the question and the hint were sent" in answer
    (request,) = advisor.requests
    assert (request.prompt, request.tools, request.effort) == (
        "<question>\nIs this right?\n</question>\n",
        ["read", "search", "list"],
        "medium",
    )


def test_settings_are_read_again_for_each_call(project, session, advisor, advisor_toml):
    codex_transcript(project, said("user", "The first."), *[said("user", "A later one.")] * 50)
    consult(session, threadId=THREAD)
    prepend(advisor_toml, 'reasoning = ""\nmax_context_chars = 300')
    consult(session, threadId=THREAD)
    assert [("The first." in request.prompt, request.effort) for request in advisor.requests] == [
        (True, "medium"),
        (False, None),
    ]


def test_the_limit_counts_failures_and_is_for_each_session(session, advisor, advisor_toml):
    prepend(advisor_toml, "max_consults_per_session = 2")
    advisor.script(Fail(401), Say("Advice."))
    with pytest.raises(CrossreviewError, match="401"):
        consult(session, threadId=THREAD)
    assert "consultation 2 of 2" in consult(session, threadId=THREAD)
    with pytest.raises(UsageError, match="has had its 2"):
        consult(session, threadId=THREAD)
    assert "consultation 1 of 2" in consult(session, threadId="another-thread")


def test_off_and_set_keep_the_rest_of_the_file(session, advisor, advisor_toml):
    original = f"\ufeff# Mine.\n{advisor_toml.read_text()}".replace("\n", "\r\n").encode()
    advisor_toml.write_bytes(original)
    session.configure("off", "", {}, None)
    assert ("switched off" in consult(session), advisor.requests) == (True, [])
    for bad in ("nobody/model", "gemini", "gemini/has-no-key"):
        with pytest.raises(CrossreviewError):
            session.configure("set", bad, {}, None)
    assert "enabled: false\nmodel: local/tiny" in session.configure("get", "", {}, None)
    assert "enabled: true\nmodel: local/org/big" in session.configure("set", "local/org/big", {}, None)
    consult(session)
    assert advisor.requests[0].model == "org/big"
    assert advisor_toml.read_bytes() == original.replace(b'local/tiny"', b'local/org/big"\r\nenabled = true')


def test_keys_come_from_advisor_env_unless_the_environment_has_them(session, advisor, advisor_toml, monkeypatch):
    advisor_toml.write_text(f'{advisor_toml.read_text()}api_key_env = "LOCAL"\n')
    for key in ("the-first-one", "the-second-one"):
        advisor_toml.with_suffix(".env").write_text(f"# Keys\nexport LOCAL='{key}'\nANTHROPIC_API_KEY=metered\n")
        consult(session, f"Is {key} safe?")
        assert key not in advisor.requests[-1].prompt
    assert "ANTHROPIC_API_KEY" not in os.environ
    monkeypatch.setenv("LOCAL", "the-real-one")
    consult(session)
    sent = [request.headers["authorization"].split()[1] for request in advisor.requests]
    assert sent == ["the-first-one", "the-second-one", "the-real-one"]


@pytest.mark.parametrize(("method", "sent"), [("api", ["Bearer from-the-file"]), ("chatgpt", [])])
def test_codex_gets_a_metered_key_only_when_asked(project, session, model, advisor_toml, monkeypatch, method, sent):
    config = project.home / ".codex/config.toml"
    config.write_text(config.read_text() + "requires_openai_auth = true\n")
    monkeypatch.setenv("CODEX_API_KEY", "from-the-environment")
    advisor_toml.write_text(f'[providers.codex]\nauth_method = "{method}"\n')
    advisor_toml.with_suffix(".env").write_text("OPENAI_API_KEY=from-the-file\n")
    model.script(Say("Advice."))
    try:
        consult(session)
    except CrossreviewError as error:
        assert "log" in str(error)  # there is no login here
    assert [key for request in model.requests if (key := request.headers.get("authorization"))] == sent


@pytest.mark.parametrize("marker", ["CODEX_ADVISOR_CHILD", "CROSSREVIEW_INSIDE_REVIEWER"])
def test_an_advisor_cannot_consult_another(session, advisor, monkeypatch, marker):
    monkeypatch.setenv(marker, "1")
    with pytest.raises(UsageError, match="another opinion"):
        consult(session)
    assert advisor.requests == []


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("model = local/tiny", "line 1"),
        ('modle = "local/tiny"', "Did you mean `model`"),
        ('[advisor]\nmodel = "local/tiny"', "top of the file"),
        ('[providers.local]\nmodel = "tiny"', "providers.local.model"),
        ('reasoning = "extreme"', "extreme"),
        ("max_context_chars = -1", "max_context_chars"),
    ],
)
def test_a_broken_file_sends_nothing_to_a_default_model(session, model, advisor_toml, text, cause):
    advisor_toml.write_text(text)
    with pytest.raises(UsageError, match=cause):
        consult(session)
    assert model.requests == []


def test_files_as_people_save_them(repo, advisor_toml):
    advisor_toml.write_bytes(b'\xef\xbb\xbfModel = "codex/m"\r\nENABLED = "no"\r\ncolour = "red"\r\n')
    advisor_toml.with_suffix(".env").write_bytes(b'\xef\xbb\xbfA = "x$y"\r\n\r\nB=\r\n')
    assert (load_config().model, load_config().enabled, load_keys()) == ("codex/m", False, {"A": "x$y"})
    advisor_toml.with_suffix(".env").write_text("A=1\nB: the-key\n")
    with pytest.raises(UsageError, match=r"advisor.env:2: expected KEY=VALUE$"):
        load_keys()


@pytest.mark.parametrize("actions", [["set"], ["off", "set"]])
def test_making_the_file_keeps_the_effort(session, actions):
    assert "reasoning: high" in session.configure("get", "", {}, None)
    for action in actions:
        answer = session.configure(action, "", {}, None)
    assert "reasoning: high" in answer
