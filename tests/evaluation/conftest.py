import pytest

from tests.evaluation.shop import Shop


@pytest.fixture
def shop(project):
    return Shop(project)
