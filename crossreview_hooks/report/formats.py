"""The report formats. Each is a module with `render(report) -> str`, imported when it is asked for."""

import importlib

from crossreview_hooks.records import Report

FORMATS = ("text", "json", "markdown", "sarif", "github")


def render(report: Report, name: str) -> str:
    document: str = importlib.import_module(f"{__package__}.{name}").render(report)
    return document
