"""What can be added to finished effects. No analysis knows of another.

Each is a folder with a function ``prepare(plan)``, which checks its options before the
heavy work. That returns None if the analysis was not asked for, and otherwise a `Step`,
which takes the effects and returns new ones. The package's `_outline` lists them.
"""

from collections.abc import Callable

from .._explain.finishing import Effects
from .._explain.scanning import Scan

Step = Callable[[Scan, Effects], Effects]
