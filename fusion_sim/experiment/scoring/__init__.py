"""Scoring findings against the truth: metrics, intervals and verdicts."""
