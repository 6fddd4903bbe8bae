"""What a model may read of a repository: two trees, as masked text."""
