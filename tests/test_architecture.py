"""Rules about the package as a whole."""

import ast
import re
import subprocess
import sys
from collections import Counter
from dataclasses import fields
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from inspect import Parameter, getdoc, signature
from pathlib import Path

import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_validate
from support import correlated

import sklearn_ale
from sklearn_ale import (
    ALEDecomposition,
    ALEDisplay,
    ALETransformer,
    _outline,
    accumulated_local_effects,
    ale_decomposition,
    ale_report,
)
from sklearn_ale._explain.options import Options

ROOT = Path(sklearn_ale.__file__).parent
HELPERS = ["_limits", "_warn", "_threads", "_targets", "_typing"]
ORDER = "_data _features _grid _models _predictors _scan _result _estimate _explain"
STAGES = [*HELPERS, *ORDER.split(), "_analyses", "_plot"]
# What a stage must not import, although it comes earlier.
MODEL_SIDE = {"_models", "_predictors"}
COMPUTING = MODEL_SIDE | {"_scan", "_estimate", "_explain", "_analyses"}
BARRED = {
    "_models": {"_features", "_grid"},
    "_estimate": MODEL_SIDE,
    "_result": COMPUTING,
    "_plot": COMPUTING,
}


def module_name(path):
    return ".".join(path.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(
        ".__init__"
    )


MODULES = {module_name(path): path for path in ROOT.rglob("*.py")}


def imports(path):
    """The modules of ours that a file imports, anywhere in it."""
    package = ".".join(path.relative_to(ROOT.parent).parts[:-1])
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            name = resolve_name("." * node.level + (node.module or ""), package)
            for alias in node.names if name in MODULES else ():
                inner = f"{name}.{alias.name}"
                yield inner if inner in MODULES else name


def imported_stages(path):
    return {name.split(".")[1] for name in imports(path)}


@pytest.mark.parametrize("stage", STAGES[len(HELPERS) :])
def test_imports_go_one_way(stage):
    allowed = set(STAGES[: STAGES.index(stage) + 1]) - BARRED.get(stage, set())
    paths = list((ROOT / stage).rglob("*.py"))
    assert len(paths) > 1
    for path in paths:
        computes = (
            {"_explain", "_outline", "_named"} if path.name == "display.py" else set()
        )
        assert imported_stages(path) <= allowed | computes, path


def test_no_modules_import_each_other_in_a_circle():
    graph = {name: set(imports(path)) for name, path in MODULES.items()}
    graph["sklearn_ale._result.bunch"].remove("sklearn_ale._result.tidy")  # to_frame
    assert len(list(TopologicalSorter(graph).static_order())) == len(MODULES)


def test_no_two_modules_have_the_same_name_or_its_plural():
    stems = [p.stem.removesuffix("s") for p in MODULES.values() if p.stem != "__init__"]
    assert [stem for stem, count in Counter(stems).items() if count > 1] == []


@pytest.mark.parametrize("analysis", _outline.ANALYSES, ids=lambda a: a.__name__)
def test_an_analysis_can_be_deleted(analysis, monkeypatch):
    def is_inside(name):
        return f"{name}.".startswith(f"{analysis.__name__}.")

    users = {
        name for name, path in MODULES.items() if any(map(is_inside, imports(path)))
    }
    assert {name for name in users if not is_inside(name)} == {"sklearn_ale._outline"}
    others = [other for other in _outline.ANALYSES if other is not analysis]
    monkeypatch.setattr(_outline, "ANALYSES", others)
    X = correlated(100, 2)
    model = LinearRegression().fit(X, X[:, 0])
    result = ale_decomposition(model, X, y=X[:, 0], n_refits=2, compare="pd", by="auto")
    assert_allclose(result.r2, 1)
    assert result.plot().lines_.size == 2 and len(result.to_frame())


def test_the_report_computes_through_public_calls_alone():
    used = {name for path in (ROOT / "_report").glob("*.py") for name in imports(path)}
    assert not {name.split(".")[1] for name in used} & {*COMPUTING, "_outline"}


def keywords(function):
    parameters = signature(function).parameters.values()
    assert all(own.kind != Parameter.VAR_KEYWORD for own in parameters)
    return {own.name: own.default for own in parameters if own.kind == own.KEYWORD_ONLY}


def test_entry_points_spell_out_the_same_options_and_defaults():
    computing, drawing = keywords(accumulated_local_effects), keywords(ALEDisplay.plot)
    assert {field.name for field in fields(Options)} == set(computing)
    assert keywords(ale_decomposition) == computing | {"pairs": None, "target": None}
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
        ALEDisplay.plot,
        ALEDecomposition.plot,
        ALETransformer,
        ale_report,
    ],
)
def test_the_documented_parameters_are_those_of_the_signature(function):
    section = re.search(r"Parameters\n-+\n(.*?)\n\n\w+\n-", getdoc(function), re.S)[1]
    headings = re.findall(r"^\w[^:\n]*", section, re.M)
    documented = re.findall(r"\w+", " ".join(headings))
    assert sorted(documented) == sorted(
        signature(function).parameters.keys() - {"self"}
    )


def entry_points():
    X = correlated(40, 2)
    model = LinearRegression().fit(X, X[:, 0])
    folds = cross_validate(
        model, X, X[:, 0], return_estimator=True, return_indices=True
    )
    return [
        (accumulated_local_effects, (model, X, 0)),
        (ale_decomposition, (model, X)),
        (ALEDisplay.from_estimator, (model, X)),
        (ALEDisplay.from_cv_results, (folds, X)),
        (ale_report, (model, X)),
    ]


@pytest.mark.parametrize(("function", "arguments"), entry_points())
def test_every_option_reaches_the_computation(function, arguments, monkeypatch):
    seen, check = [], Options.__post_init__
    monkeypatch.setattr(Options, "__post_init__", lambda o: seen.append(o) or check(o))
    given = {
        "sample_weight": [2] * 40,
        "categorical_features": [],
        "one_hot": {},
        "feature_names": ["a", "b"],
        "response_method": "predict",
        "percentiles": (0, 0.9),
        "grid_resolution": 3,
        "grid": "uniform",
        "custom_values": {},
        "center": "first",
        "rule": "aleplot",
        "compare": [],
        "by": [0, 1] * 20,
        "max_regions": 2,
        "confidence_level": 0.8,
        "clusters": range(40),
        "y": arguments[1][:, 0],
        "n_refits": 2,
        "train": (arguments[1], arguments[1][:, 0]),
        "fit_params": {},
        "random_state": 1,
        "method": "brute",
        "n_jobs": 1,
        "batch_size": 30,
        "verbose": 1,
    }
    assert given.keys() == keywords(accumulated_local_effects).keys()
    given = {k: v for k, v in given.items() if k in signature(function).parameters}
    function(*arguments, **given)
    assert any(
        all(getattr(options, k) is v for k, v in given.items()) for options in seen
    )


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
