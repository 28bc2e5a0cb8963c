"""Open files in, articles and tokens out."""
