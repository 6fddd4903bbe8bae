from tests.support.samples import fake_token


def test_a_ctx_warning_that_quotes_a_secret_is_masked(project):
    project.write({".claude/ctx/cart_resume.md": f"# cart\n**Plan**: `../{fake_token()}`\n"})
    for output in ("text", "json"):
        printed = project.crossreview("ctx", "list", "--format", output).output
        assert "the plan `../[MASKED:" in printed
        assert fake_token() not in printed
