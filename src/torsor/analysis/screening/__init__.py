"""Finding the rows of a log that are not to be believed. docs/motor-sizing.md lists what is found."""

from torsor.analysis.screening.findings import Findings, RowNames
from torsor.analysis.screening.log import Column, Screened
from torsor.analysis.screening.outliers import Signal
from torsor.analysis.screening.repeats import slowly_updated

__all__ = ["Column", "Findings", "RowNames", "Screened", "Signal", "slowly_updated"]
