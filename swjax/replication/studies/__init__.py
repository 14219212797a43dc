"""The three studies of why wiring matters, which go beyond the papers."""
