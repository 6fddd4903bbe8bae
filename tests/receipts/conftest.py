import pytest

from tests.support.team import Team


@pytest.fixture
def team_with(project, model, quick_codex):
    def start(policy="receipts: true"):
        return Team(project, model, policy)

    return start


@pytest.fixture
def team(team_with):
    return team_with()
