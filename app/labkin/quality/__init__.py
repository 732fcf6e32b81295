"""What is wrong with a dataset: duplicates, outliers, label conflicts and batch effects."""

from labkin.quality.report import check

__all__ = ["check"]
