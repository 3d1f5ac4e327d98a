"""Threads, processes and a Dask cluster on this machine."""

import _thread
import os
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import dask
import joblib
import numpy as np
import pytest
import sklearn
from distributed import Client, LocalCluster
from joblib.parallel import ThreadingBackend
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import Ridge
from support import TRIAL, assert_same, correlated, encoded, interacting, mixed_frame
from threadpoolctl import threadpool_info, threadpool_limits

from sklearn_ale import accumulated_local_effects as ale
from sklearn_ale import ale_decomposition

X = correlated(600)


def product(X):
    return X[:, 0] * X[:, 1]


@pytest.mark.parametrize("configured", [False, True])
def test_one_feature_uses_every_worker(configured):
    both, waited = threading.Barrier(2, timeout=30), []

    def model(X):
        if threading.current_thread() is not threading.main_thread():
            both.wait()
            waited.append(len(X))
        return product(X)

    with joblib.parallel_config(n_jobs=2 if configured else None):
        result = ale(model, X, 0, n_jobs=None if configured else 2)
    assert sum(waited) > len(X)
    assert_same(result, ale(product, X, 0))


def test_workers_share_the_cores_and_leave_the_limits_as_they_were():
    before, seen = threadpool_info(), []

    def model(X):
        if len(X) > TRIAL:
            seen.extend(pool["num_threads"] for pool in threadpool_info())
        return product(X)

    ale(model, X, 0, n_jobs=2)
    assert max(seen) <= max(joblib.cpu_count() // 2, 1)
    assert threadpool_info() == before


def test_threads_keep_the_callers_configuration():
    seen = set()

    def model(X):
        seen.add(sklearn.get_config()["assume_finite"])
        return product(X)

    with sklearn.config_context(assume_finite=True):
        ale(model, X, 0, n_jobs=2)
    assert seen == {True}


def test_concurrent_calls_do_not_interfere():
    pytest.importorskip("numba")
    models = [
        Ridge().fit(X, product(X)),
        HistGradientBoostingRegressor(max_iter=5).fit(X, product(X)),
    ]
    calls = [(model, feature) for model in models for feature in range(4)] * 2
    ale(models[1], X, 0, method="structure")
    before = threadpool_info()
    with ThreadPoolExecutor(4) as pool:
        results = list(
            pool.map(
                lambda call: ale(call[0], X, call[1], method="structure", n_jobs=2),
                calls,
            )
        )
    for (model, feature), result in zip(calls, results, strict=True):
        assert_same(result, ale(model, X, feature, method="brute"))
    assert threadpool_info() == before


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_stops_the_work_and_leaves_the_data(n_jobs):
    data, calls = correlated(400, 100), []
    original = data.copy()

    def slow(X):
        calls.append(1)
        if len(calls) == 3:
            _thread.interrupt_main()
        time.sleep(0.01)
        return product(X)

    if threading.current_thread() is not threading.main_thread():
        pytest.skip("Only the main thread gets Ctrl-C")
    with pytest.raises(KeyboardInterrupt):
        ale_decomposition(slow, data, n_jobs=n_jobs, batch_size=200)
    time.sleep(0.3)
    assert len(calls) < 40  # of 400
    assert_array_equal(data, original)


def test_progress_goes_to_stderr(capsys):
    ale(product, X, 0)
    assert capsys.readouterr().err == ""
    ale(product, X, 0, verbose=1)
    assert "100%" in capsys.readouterr().err


def test_no_row_is_kept_beyond_its_batch():
    data = np.random.default_rng(0).random((100_000, 20))
    tracemalloc.start()
    try:
        ale(lambda X: np.repeat(X[:, :1], 40, axis=1), data, 0, batch_size=1000)
        assert tracemalloc.get_traced_memory()[1] < data.nbytes / 2
    finally:
        tracemalloc.stop()


def check_backend(backend, **config):
    frame = mixed_frame(missing=True)
    y = interacting(frame)
    model = encoded(Ridge()).fit(frame, y)
    options = {"pairs": 1, "y": y, "n_refits": 3, "random_state": 0, "batch_size": 100}
    for method in ("brute", "structure"):
        expected = ale_decomposition(
            model, frame, ["a", "colour"], method=method, **options
        )
        with joblib.parallel_config(backend=backend, **config):
            found = ale_decomposition(
                model, frame, ["a", "colour"], method=method, **options
            )
        assert_allclose(found.r2, expected.r2)
        for key, effect in expected.effects.items():
            assert_same(
                found.effects[key], effect, keys=("average", "missing", "replicates")
            )
    here = os.getpid()
    with joblib.parallel_config(backend=backend, **config):
        assert ale(lambda X: X[:, 0] * (os.getpid() != here), X, 0).importance > 0.5


def test_loky():
    check_backend("loky", n_jobs=2)


@pytest.fixture(scope="module")
def client():
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    # The memory manager may drop an idle copy of the model, which is then sent again.
    keep_copies = dask.config.set(
        {"distributed.scheduler.active-memory-manager.start": False}
    )
    with (
        keep_copies,
        LocalCluster(**options, silence_logs=50) as cluster,
        Client(cluster) as client,
    ):
        yield client


on_cluster = pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)


@on_cluster
def test_dask(client):
    check_backend("dask")


@on_cluster
def test_a_model_that_cannot_travel_is_refused(client):
    lock = threading.Lock()
    with (
        joblib.parallel_config(backend="dask"),
        pytest.raises(TypeError, match="cannot be sent"),
    ):
        ale(lambda X: X[:, 0] + lock.locked(), X, 0)


@on_cluster
def test_the_model_travels_once_per_dask_worker(client, tmp_path):
    log = tmp_path / "arrivals"

    class Announcing:
        def __call__(self, X):
            return X[:, 0] * X[:, 1]

        def __getstate__(self):
            return {"log": str(log)}

        def __setstate__(self, state):
            with open(state["log"], "a") as file:
                print(os.getpid(), file=file)

    with joblib.parallel_config(backend="dask"):
        result = ale(Announcing(), X, 0, batch_size=20, method="brute")
    assert_same(result, ale(product, X, 0))
    arrivals = log.read_text().split()
    assert 1 <= len(arrivals) == len(set(arrivals))


@on_cluster
def test_a_dask_worker_that_dies_never_gives_a_partial_result(client, tmp_path):
    here, mark = os.getpid(), tmp_path / "died"

    def dying(rows):
        if (
            os.getpid() != here
            and (rows[:, 1] == X[300, 1]).any()
            and not mark.exists()
        ):
            mark.touch()
            os._exit(1)
        return rows[:, 0] * rows[:, 1]

    try:
        with joblib.parallel_config(backend="dask"):
            result = ale(dying, X, 0, batch_size=20)
    except RuntimeError as error:
        assert "worker was lost" in str(error)
    else:
        assert_same(result, ale(product, X, 0))
    assert mark.exists()


@pytest.mark.filterwarnings("ignore:.*fork")
def test_the_multiprocessing_backend():
    with joblib.parallel_config(backend="multiprocessing", n_jobs=2):
        result = ale(lambda X: X[:, 0] * X[:, 1], X, 0, rule="aleplot")
    assert_same(result, ale(product, X, 0, rule="aleplot"))


def test_batches_that_call_the_model_run_on_joblib():
    class Noting(ThreadingBackend):
        n_started = 0

        def configure(self, *args, **kwargs):
            Noting.n_started += 1
            return super().configure(*args, **kwargs)

    with joblib.parallel_config(backend=Noting(), n_jobs=2):
        ale(lambda X: X[:, 0], X, 0)
    assert Noting.n_started == 1


def test_overlapping_calls_leave_blas_for_any_thread_to_limit():
    def blas():
        return {
            pool["num_threads"]
            for pool in threadpool_info()
            if pool["user_api"] == "blas"
        }

    def limited():
        with threadpool_limits(1):
            return blas()

    before, data = blas(), correlated(5000)
    ale(product, data, 0)
    with ThreadPoolExecutor(3) as pool:
        assert pool.submit(limited).result() == {1}
        list(pool.map(lambda i: ale(product, data, i % 2, n_jobs=2), range(6)))
        assert blas() == before and limited() == {1}
