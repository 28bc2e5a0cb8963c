"""Stages that prepare and compare whole articles."""
