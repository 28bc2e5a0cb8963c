"""What the embeddings stage trains with: a space's text, and the rounds of a shared epoch."""
