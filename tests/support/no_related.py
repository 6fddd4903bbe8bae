"""Spare a review the search for related code, which starts a parser and calls git many times."""

from crossreview_hooks.context.related.records import RelatedCode

VARIABLE = "TESTS_NO_RELATED_CODE"  # tells a fork of the warm server to do without it


def gather_nothing(run, selection):
    return (RelatedCode(),) * len(selection.parts)
