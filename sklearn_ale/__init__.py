"""Accumulated Local Effects (ALE) for scikit-learn."""

from importlib.metadata import version

from ._ale import accumulated_local_effects
from ._decomposition import ALEDecomposition, ale_decomposition
from ._plot.display import ALEDisplay
from ._transformer import ALETransformer

__version__ = version("sklearn-ale")
__all__ = [
    "ALEDecomposition",
    "ALEDisplay",
    "ALETransformer",
    "accumulated_local_effects",
    "ale_decomposition",
]
