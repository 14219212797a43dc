"""Our own studies of why wiring matters."""
