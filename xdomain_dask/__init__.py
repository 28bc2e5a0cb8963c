"""Counterparts of terms and documents across periods and places."""
