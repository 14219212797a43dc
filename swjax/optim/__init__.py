"""The Rprop rule, its noise schedules, and restarts. Knows nothing of networks or sweeps."""
