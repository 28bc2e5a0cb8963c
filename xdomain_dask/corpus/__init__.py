"""One domain's index: occurrences, query evaluation, co-occurrence and aliases."""
