import html
import pickle
import re
from concurrent.futures import ThreadPoolExecutor

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot as plt
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC
from support import Counting

from sklearn_ale import ale_report

RNG = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "age": RNG.integers(20, 61, 3000),
        "price": RNG.uniform(-1, 1, 3000),
        "town": RNG.choice(["north", "south"], 3000),
        "secret": [f"customer-{i}" for i in range(3000)],
    }
)


def champion(X):
    return X["age"] / 4 + 3 * X["price"] ** 2 + 2 * (X["town"] == "north") * X["price"]


def words(report):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", report.html())).split())


def test_the_summary_tells_the_truth_and_the_page_no_rows(tmp_path):
    y = champion(X) + 2 * (X["age"] > 55) + RNG.normal(size=3000)
    before = dict(matplotlib.rcParams)
    report = ale_report(champion, X, y.rename("cost"))
    text = words(report)
    assert "driven most by age, price and town." in text
    assert "As age goes from 20 to 60, the prediction of cost rises by 10." in text
    assert "monotone and rising in age; not monotone in price." in text
    assert "100% with their regions or 100% with the strongest pair" in text
    assert re.search(r"miss the observed outcomes most where age is (5[6-9]|60)", text)
    assert "secret (an identifier" in text and "customer-" not in report.html()
    assert dict(matplotlib.rcParams) == before and not plt.get_fignums()
    pickle.loads(pickle.dumps(report)).write_html(tmp_path / "report.html")
    assert (tmp_path / "report.html").read_text(encoding="utf-8") == report.html()


def test_two_models_are_compared_where_they_differ():
    models = {"old": champion, "new": lambda X: champion(X) - 3 * (X["age"] >= 58)}
    text = words(ale_report(models, X, pairs=0, max_features=1))
    assert "old and new disagree most on age: at 58, its effect is 2.7" in text
    assert "lower in new." in text and "the strongest 1 of 3 features" in text


@pytest.mark.parametrize("target", [None, "b"])
def test_several_classes_with_refits(target):
    rows, y = X[["age", "price"]], pd.cut(champion(X), 3, labels=[*"abc"])
    model = LogisticRegression(max_iter=500).fit(rows, y)
    text = words(
        ale_report(
            model,
            rows,
            y,
            target=target,
            n_refits=3,
            pairs=0,
            max_regions=1,
            max_features=1,
        )
    )
    assert "p-value" in text and "3 refits" in text


def test_a_constant_model_has_a_page_too():
    assert "None of the features changes" in words(
        ale_report(lambda X: 0 * X["age"], X, max_features=1)
    )


def test_models_on_other_scales_are_refused():
    rows, y = X[["price"]], X["price"] > 0
    models = {"a": LinearSVC().fit(rows, y), "b": LogisticRegression().fit(rows, y)}
    with pytest.raises(ValueError, match="scales or numbers of outputs differ"):
        ale_report(models, rows)


def test_listed_pairs_the_rule_and_progress_are_passed_on(capsys):
    report = ale_report(
        champion, X, pairs=[("age", "town")], rule="aleplot", verbose=1, max_features=1
    )
    assert "<h3>age and town</h3>" in report.html() and "aleplot rule" in words(report)
    assert report.decompositions["model"].effects["age"].rule == "aleplot"
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"features": [("age", "town")]}, "pairs in `pairs`"),
        ({"pairs": ("age", "town")}, "pairs must be a list of pairs"),
        ({"pairs": [("age", "twon")]}, "Did you mean 'town'"),
        ({"target": "z"}, "target must be"),
    ],
)
def test_bad_options_are_refused_before_the_work(options, message):
    model = Counting(champion)
    with pytest.raises(ValueError, match=message):
        ale_report(model, X, **options)
    assert sum(model.sizes) < 100


def test_reports_in_two_threads_leave_the_style_as_it_was():
    def report(_):
        return ale_report(
            champion, X.head(200), features=iter(["age", "town"]), pairs=0
        )

    with matplotlib.rc_context({"lines.linewidth": 7}), ThreadPoolExecutor(2) as pool:
        first, *others = pool.map(report, range(4))
        assert matplotlib.rcParams["lines.linewidth"] == 7
    assert all(other.html() == first.html() for other in others)
