"""The replication of the small-world paper of Simard, Nadeau and Kröger (2005)."""
