"""absl flags and printing, nothing else."""
