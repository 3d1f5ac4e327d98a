"""Types that the entry points share."""

from collections.abc import Mapping
from typing import Any

import numpy as np

# From features, by name or position, to their grid values.
CustomValues = Mapping[Any, object] | None
# Keyword arguments for another library's function.
Keywords = Mapping[str, Any] | None
Seed = int | np.random.RandomState | None
