"""Turning a reviewer's replacement into an edit, and making that edit in the working tree."""
