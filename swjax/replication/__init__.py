"""Runs both papers' experiments and our studies, judges the claims, and writes the report."""
