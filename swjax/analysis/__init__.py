"""The analysis of a result: its statistics, its figures and its report."""
