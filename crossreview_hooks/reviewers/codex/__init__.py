"""The Codex CLI as a reviewer."""
