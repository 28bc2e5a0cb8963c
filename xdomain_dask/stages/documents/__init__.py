"""Stages and jobs that compare whole articles."""
