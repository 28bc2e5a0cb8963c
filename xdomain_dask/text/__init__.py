"""Strings in, tokens out: cleaning, tokens, phrases and the syntax of queries."""
