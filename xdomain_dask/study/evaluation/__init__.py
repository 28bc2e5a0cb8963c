"""Scoring a study against a gold set."""
