"""Run the recipes of the guide, which end in assertions of their own."""

import re
import textwrap
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[1] / "doc/guide/recipes.rst").read_text(encoding="utf-8")
START, *PARTS = re.split(r"^(.+)\n-{4,}$", PAGE, flags=re.MULTILINE)
RECIPES = dict(zip(PARTS[::2], PARTS[1::2], strict=True))


def code(text):
    return textwrap.dedent(text.partition(".. code-block:: python\n")[2])


@pytest.mark.parametrize("title", RECIPES)
def test_recipe(title):
    if title == "PyTorch":  # too large for the `test` extra
        pytest.importorskip("torch")
    assert "assert " in code(RECIPES[title])
    exec(code(START) + code(RECIPES[title]), {})
