"""Stages that model one domain's terms."""
