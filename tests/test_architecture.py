"""Rules about the package as a whole."""

import ast
import subprocess
import sys
from dataclasses import fields
from importlib.util import resolve_name
from inspect import Parameter, signature
from pathlib import Path

import pytest

import sklearn_ale
from sklearn_ale import (
    ALEDecomposition,
    ALEDisplay,
    ALETransformer,
    accumulated_local_effects,
    ale_decomposition,
    ale_report,
)
from sklearn_ale._explain.options import Options

ROOT = Path(sklearn_ale.__file__).parent
ORDER = "_data _grid _models _predictors _scan _estimate _result _explain _plot"
STAGES = ["_limits", "_warn", "_threads", *ORDER.split()]
# What a stage must not import, although it comes earlier.
MODEL_SIDE = {"_models", "_predictors"}
BARRED = {
    "_models": {"_grid"},
    "_estimate": MODEL_SIDE,
    "_result": MODEL_SIDE | {"_scan", "_estimate"},
    "_plot": MODEL_SIDE | {"_scan", "_estimate", "_explain"},
}


def imported_stages(path):
    package = ".".join(path.relative_to(ROOT.parent).parts[:-1])
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            name = resolve_name("." * node.level + (node.module or ""), package)
            if name.startswith("sklearn_ale."):
                yield name.split(".")[1]


@pytest.mark.parametrize("stage", STAGES[3:])
def test_imports_go_one_way(stage):
    allowed = set(STAGES[: STAGES.index(stage) + 1]) - BARRED.get(stage, set())
    paths = list((ROOT / stage).rglob("*.py"))
    assert len(paths) > 1
    for path in paths:
        computes = {"_explain"} if path.name == "display.py" else set()
        assert set(imported_stages(path)) <= allowed | computes, path


def keywords(function):
    parameters = signature(function).parameters.values()
    assert all(own.kind != Parameter.VAR_KEYWORD for own in parameters)
    return {own.name: own.default for own in parameters if own.kind == own.KEYWORD_ONLY}


def test_entry_points_spell_out_the_same_options_and_defaults():
    computing, drawing = keywords(accumulated_local_effects), keywords(ALEDisplay.plot)
    assert {field.name for field in fields(Options)} < set(computing)
    assert keywords(ale_decomposition) == computing | {"pairs": None}
    assert keywords(ALEDisplay.from_estimator) == computing | drawing
    assert keywords(ALEDecomposition.plot) == drawing
    assert keywords(ALEDisplay.from_cv_results).items() < (computing | drawing).items()
    assert keywords(ALETransformer).items() < keywords(ale_decomposition).items()


@pytest.mark.parametrize(
    "function",
    [
        accumulated_local_effects,
        ale_decomposition,
        ALEDisplay.from_estimator,
        ALEDisplay.from_cv_results,
        ALEDecomposition.plot,
        ale_report,
    ],
)
def test_every_keyword_is_used_and_documented(function):
    code = function.__code__
    tree = ast.parse(Path(code.co_filename).read_text(encoding="utf-8"))
    functions = (n for n in ast.walk(tree) if isinstance(n, ast.FunctionDef))
    (node,) = (n for n in functions if n.name == code.co_name)
    used = {n.id for n in ast.walk(node) if isinstance(n, ast.Name)}
    assert set(keywords(function)) <= used
    assert all(name in function.__doc__ for name in keywords(function))


def test_nothing_imports_matplotlib_or_the_report_before_it_draws():
    assert all(
        "_report" not in imported_stages(path)
        for stage in STAGES
        for path in (ROOT / stage).rglob("*.py")
    )
    check = "import sys, sklearn_ale; sys.exit('matplotlib' in sys.modules)"
    assert (
        subprocess.run([sys.executable, "-c", check], cwd=ROOT.parent).returncode == 0
    )
