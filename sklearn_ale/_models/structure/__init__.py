"""The forms into which adapters read a model, so that we can evaluate it faster.

Trees become a `Forest`, and models that start with a sum over columns a `Stage`.
`inputs` and `links` are what comes before and after them. `ubjson` and `flatbuffers`
read two libraries' binary formats.
"""


class Unsupported(ValueError):
    """A fast path does not cover this model or data. The message says why."""
