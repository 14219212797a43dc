"""What networks learn: synthetic patterns, PROBEN1, and users' tables and arrays. NumPy only."""
