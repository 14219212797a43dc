"""The statistics of a result: which arms are paired, and their tests and intervals."""
