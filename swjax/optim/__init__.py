"""The Rprop rule, its noise schedules, and restarts. Knows nothing else of swjax."""
