"""Anastasiadis and Magoulas (2006)."""
