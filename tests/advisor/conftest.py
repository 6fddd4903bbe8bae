import pytest

from tests.support.standin import Say
from tests.support.vendors import ChatStandIn


@pytest.fixture
def advisor_toml(project):
    return project.home / ".codex/advisor.toml"


@pytest.fixture
def advisor(advisor_toml):
    """A model at an endpoint of the user's own, named in advisor.toml."""
    with ChatStandIn() as server:
        server.script(Say("Scripted advice."))
        advisor_toml.write_text(f'model = "local/tiny"\n\n[providers.local]\nbase_url = "{server.base_url}"\n')
        yield server
