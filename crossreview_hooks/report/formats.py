"""The report formats."""

from collections.abc import Callable

from crossreview_hooks.records import Report
from crossreview_hooks.report import github, json, markdown, sarif, text

_RENDERERS: dict[str, Callable[[Report], str]] = {
    "text": text.render,
    "json": json.render,
    "markdown": markdown.render,
    "sarif": sarif.render,
    "github": github.render,
}
FORMATS = tuple(_RENDERERS)


def render(report: Report, name: str) -> str:
    return _RENDERERS[name](report)
