"""Pictures. Import these modules only when one is asked for, since Matplotlib is slow to load."""
