"""What stages and questions share: a domain, its uses, the ranker and the matcher."""
