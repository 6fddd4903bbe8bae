"""A policy that git cannot read is not one that withholds nothing."""

import pytest


@pytest.mark.parametrize("name", ["main:.crossreview.yaml", "main^{tree}"])
@pytest.mark.parametrize("damage", [b"", b"\0" * 50, None], ids=["empty", "garbage", "deleted"])
def test_nothing_is_sent_while_the_trunks_policy_is_damaged(project, inline, model, name, damage):
    project.git("branch", "work")
    project.commit({".crossreview.yaml": "withhold: [private/]\n"})
    damaged = project.git("rev-parse", name)
    project.git("switch", "-q", "work")
    project.stage({"private/pricing.py": "margin = 3\n"})
    file = project.root / ".git/objects" / damaged[:2] / damaged[2:]
    file.unlink()
    if damage is not None:
        file.write_bytes(damage)

    report = inline.review()
    assert (report["verdict"], model.requests) == ("UNREVIEWED", [])
    assert "git fsck" in report["problems"][0]["remedy"]
