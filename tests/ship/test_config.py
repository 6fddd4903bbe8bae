import pytest

from crossreview_hooks.errors import UsageError
from crossreview_hooks.ship.config import Suite, parse_suite


@pytest.mark.parametrize(
    ("data", "suite"),
    [
        (b"", Suite()),
        (b"test:\n  command:\n  required: false\ndeploy: {command: rm}\n", Suite()),
        (b"test: {framework: pytest, coverage: 80}\nlint: {command: ruff}\n", Suite()),
        (b"test: {command: make test, commands: []}\ntests: {command: a}\n", Suite("make test", True)),
        (b"test: {command: make test, retries: 2}\ncommit: 5\n", Suite("make test", True)),
        (b"\xef\xbb\xbfTest:\r\n  COMMAND: make test \r\n  Required: 'No'\r\n", Suite("make test", False)),
        (b"test.command: make test\ntest.required: off\n", Suite("make test", False)),
        (b"test:\n  command: |\n    a\n    b\n", Suite("a\nb", True)),
        (b"test:\n  command: false\n", Suite("false", True)),
    ],
)
def test_the_file_as_people_write_it(data, suite):
    assert parse_suite(data) == suite


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"test: make test\n", "indented"),
        (b"test:\ncommand: make test\n", "indented"),
        (b"test: {command: [a, b]}\n", "test.command"),
        (b"test: {command: a, required: maybe}\n", "test.required"),
        (b"test:\n  comand: make test\n", "`comand`"),
        (b"test: {cmd: make test, required: true}\n", "`cmd`"),
        (b"tests:\n  command: make test\n", "`tests.command`"),
        (b"test:\n\tcommand: a\n", "ship.yml:2"),
        (b'test: {command: "a\\0"}\n', "NUL"),
    ],
)
def test_a_mistake_is_named_rather_than_read_as_no_tests(data, words):
    with pytest.raises(UsageError, match=words):
        parse_suite(data)
