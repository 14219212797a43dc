"""The Dataset, the stored format, and trained networks."""
