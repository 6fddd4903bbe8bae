from tests.ctx.driving import cli  # noqa: F401
