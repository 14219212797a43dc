"""Workbooks for the tests that read tables."""

import pandas as pd


def workbook(path, **frames):
    """Writes each frame to the sheet of its name, and returns the path."""
    with pd.ExcelWriter(path) as book:
        for name, frame in frames.items():
            frame.to_excel(book, sheet_name=name, index=False)
    return path
