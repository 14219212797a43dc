"""Statistics, figures, reports and the papers' claims. Reads Datasets."""
