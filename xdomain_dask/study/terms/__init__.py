"""Questions about terms and their counterparts."""
