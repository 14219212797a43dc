"""Reads a user's file or data frame into typed columns, and turns those into inputs and targets."""
