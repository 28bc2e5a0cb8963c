"""Change scores and word senses."""
