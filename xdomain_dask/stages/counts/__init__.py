"""Stages that count in each domain. With them a study answers questions, before any training."""
