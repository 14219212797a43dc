"""Masks: wirings, graph measures, and networkx in and out."""
