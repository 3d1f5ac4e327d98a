"""Results that earlier releases pickled still open, predict and draw."""

import gzip
import io
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_ale import ALEDisplay


@pytest.fixture(scope="module", params=[1, 2, 3])
def stored(request):
    return load(request.param)


def load(version):
    with gzip.open(
        Path(__file__).parents[1] / f"fixtures/format_{version}.pickle.gz"
    ) as file:
        return pickle.load(file)


def rows_of(stored, name):
    if name == "classes":
        return stored["array"]
    return pd.DataFrame(stored["columns"]).assign(
        day=lambda X: pd.to_datetime(X["day"])
    )


@pytest.mark.parametrize("name", ["mixed", "classes"])
def test_a_decomposition_predicts_ranks_and_tabulates(stored, name):
    decomposition, X = stored["decompositions"][name], rows_of(stored, name)
    assert_allclose(decomposition.predict(X), stored["predictions"][name], atol=1e-12)
    assert decomposition.transform(X).shape[:2] == (len(X), len(decomposition.effects))
    for key, importance in decomposition.importances["importance"].items():
        own = decomposition.effects[key].importance
        assert_allclose(importance, np.sqrt(np.mean(own**2)))
    sizes = [effect.average.size for effect in decomposition.effects.values()]
    assert len(decomposition.to_frame()) >= sum(sizes)
    assert "<table" in decomposition._repr_html_() and "r2=" in repr(decomposition)


@pytest.mark.parametrize("name", ["mixed", "classes"])
@pytest.mark.parametrize("pair_kind", ["interaction", "total", "slices"])
def test_a_decomposition_draws(stored, name, pair_kind):
    decomposition = stored["decompositions"][name]
    display = decomposition.plot(pair_kind=pair_kind)
    assert display.lines_.flat[0] is not None
    for figure in (display.figure_, decomposition.plot_importances().figure):
        figure.savefig(io.BytesIO(), dpi=20)


@pytest.mark.parametrize(
    ("name", "words"),
    [("refits", "3 refits"), ("folds", "5 folds"), ("compared", "M plot")],
)
def test_a_result_draws_all_that_it_holds(stored, name, words):
    result = stored["results"][name]
    display = ALEDisplay([result]).plot()
    assert_array_equal(display.lines_[0, 0].get_ydata(), result.average[0])
    assert any(words in text.get_text() for text in display.legend_.get_texts())


@pytest.mark.parametrize("name", ["refits", "folds"])
def test_a_band_of_replicates_vanishes_at_its_reference(stored, name):
    result = stored["results"][name]
    x = result.grid_values[0][2]
    band = ALEDisplay([result]).plot(reference=x).bands_[0, 0].get_paths()[0].vertices
    assert_allclose(band[band[:, 0] == x, 1], 0, atol=1e-12)
    assert np.ptp(band[band[:, 0] == result.grid_values[0][1], 1]) > 0


def test_a_report_has_its_page_and_its_numbers():
    stored = load(3)
    assert "driven most by x0" in stored["report"].html()
    assert stored["report"].decompositions["model"].predict(stored["array"]).std() > 0


@pytest.mark.parametrize("version", [2, 3])
def test_regions_dummies_and_cycles_predict_and_draw(version):
    stored = load(version)
    regions = stored["decompositions"]["regions"]
    X = pd.get_dummies(rows_of(stored, "regions"), columns=["colour"])
    assert_allclose(regions.predict(X), stored["predictions"]["regions"], atol=1e-12)
    assert len(regions.regions) and len(regions.to_frame()["observed"].dropna())
    regions.plot().figure_.savefig(io.BytesIO(), dpi=20)
