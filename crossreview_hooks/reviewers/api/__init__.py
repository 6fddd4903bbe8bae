"""Reviewers behind a vendor's HTTP API."""
