"""Stages that prepare a pair of domains."""
