import re
import sys

import pytest

from tests.support.project import CHECKOUT


@pytest.mark.parametrize(
    ("arguments", "verdicts", "words"),
    [(["--scripted"], ["REVISE", "REVISE", "APPROVED"], "are scripted"), ([], ["REVISE", "UNREVIEWED"], "codex login")],
    ids=["scripted", "no login"],
)
@pytest.mark.slow
def test_the_demo(project, arguments, verdicts, words):
    (project.home / ".codex/config.toml").unlink()
    result = project.at(CHECKOUT).run(sys.executable, "-m", "scripts.demo", *arguments)
    assert (result.returncode, re.findall(r"VERDICT: (\w+)", result.output)) == (0, verdicts)
    assert words in result.output
