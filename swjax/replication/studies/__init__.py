"""The studies of when and why wiring matters, which go beyond the papers."""
