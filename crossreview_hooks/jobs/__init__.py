"""The detached worker, and the commands' view of it."""
