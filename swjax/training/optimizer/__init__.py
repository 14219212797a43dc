"""How any optax optimiser is applied to a backend's layout of parameters."""
