"""From a job to a report: remainder, passes, replies, findings, verdict."""
