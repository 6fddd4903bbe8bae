# Each reads the change from git itself, so it takes no file names and runs once, even when files are only deleted.
# Without `verbose`, the framework would hide the warnings of a hook that passes.
- id: crossreview
  name: crossreview
  description: Have a second model attack what is being committed.
  entry: crossreview hook pre-commit
  language: python
  stages: [pre-commit, manual]
  always_run: true
  pass_filenames: false
  require_serial: true
  verbose: true
  minimum_pre_commit_version: "3.2.0"

- id: crossreview-push
  name: crossreview (push)
  description: Have a second model attack what is being pushed.
  entry: crossreview hook pre-push
  language: python
  stages: [pre-push]
  always_run: true
  pass_filenames: false
  require_serial: true
  verbose: true
  minimum_pre_commit_version: "3.2.0"

- id: crossreview-background
  name: crossreview (background)
  description: Start the review after each commit, so that the push need not wait for it.
  entry: crossreview hook post-commit
  language: python
  stages: [post-commit]
  always_run: true
  pass_filenames: false
  require_serial: true
  minimum_pre_commit_version: "3.2.0"
