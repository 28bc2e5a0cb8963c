"""Stages that read and index the text."""
