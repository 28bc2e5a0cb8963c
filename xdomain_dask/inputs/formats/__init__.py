"""One reader for each format: a stream in, pieces of records out."""
