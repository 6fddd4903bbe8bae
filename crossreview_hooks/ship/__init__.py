"""The last gate: a whole branch approved and tested, and its pull request."""
