"""The network, its loss, one step and one trial. Pure functions, no I/O."""
