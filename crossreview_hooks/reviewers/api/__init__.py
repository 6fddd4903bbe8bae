"""Reviewers behind a vendor's HTTP API. Importing this package imports no SDK."""

from crossreview_hooks.reviewers.api.endpoint import is_set_up
from crossreview_hooks.reviewers.api.reviewer import ApiReviewer

__all__ = ["ApiReviewer", "is_set_up"]
