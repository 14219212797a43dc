"""Runs both papers' experiments and two studies, judges the claims, and writes the report."""
