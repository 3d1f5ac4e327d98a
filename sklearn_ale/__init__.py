"""Accumulated Local Effects (ALE) for scikit-learn."""

from importlib.metadata import version

from ._ale import accumulated_local_effects
from ._decomposition import ALEDecomposition, ale_decomposition
from ._plot.display import ALEDisplay
from ._report.report import ALEReport, ale_report
from ._result.bunch import ALEResult
from ._transformer import ALETransformer

__version__ = version("sklearn-ale")
__all__ = [
    "ALEDecomposition",
    "ALEDisplay",
    "ALEReport",
    "ALEResult",
    "ALETransformer",
    "accumulated_local_effects",
    "ale_decomposition",
    "ale_report",
]
