import json

import pytest

from tests.support.standin import finding, reply

FLAW = "total = price / count"


@pytest.fixture
def flawed(project, model):
    """The working tree has a flaw, which the reviewer finds once. It approves whatever comes next."""
    project.write({"cart.py": f"{FLAW}\n"})
    model.script(reply(finding("cart.py", FLAW)), reply())


@pytest.fixture
def fire(project):
    """Send `hook agent` an event as an agent would, and return its answer."""

    def fire(name="Stop", *, at=project, arguments=(), env=None, **fields):
        event = {"hook_event_name": name, "session_id": "one", "cwd": str(at.root)} | fields
        result = at.crossreview("hook", "agent", *arguments, input=json.dumps(event), env=env)
        assert (result.returncode, result.stderr) == (0, "")
        return json.loads(result.stdout or "{}")

    return fire


@pytest.fixture
def opted_in(project):
    project.add_remote()
    result = project.crossreview("install", "--agent", "claude", "--on-stop")
    assert result.returncode == 0, result.output
