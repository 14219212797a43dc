"""How any optax optimiser is applied to a schedule's layout of parameters."""
