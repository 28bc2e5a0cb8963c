"""Questions about how words are used: counts, lines and collocates."""
