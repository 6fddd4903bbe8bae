"""Contexts: Markdown files that say what a branch is for."""
