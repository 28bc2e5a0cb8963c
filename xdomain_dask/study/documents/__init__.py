"""Questions about whole articles."""
