"""Articles and passages: search, query expansion, matching and translation."""
