"""Install the peers in an environment of their own, and run them there."""

import subprocess
import sys
import tempfile
import venv
from functools import cache
from importlib.metadata import version
from pathlib import Path

import joblib

HERE = Path(__file__).parent
PYTHON = HERE.parent / ".venv-peers" / "bin" / "python"
PEERS = ["effector", "hidimstat", "PyALE", "scikit-explain"]
# The same versions as ours, so that both sides run the very same models.
SHARED = ["scikit-learn", "numpy", "scipy", "lightgbm", "xgboost-cpu", "numba"]


@cache
def installed_peers():
    if not PYTHON.exists():
        venv.create(PYTHON.parents[1], with_pip=True)
    pins = [f"{name}=={version(name)}" for name in SHARED]
    install = [PYTHON, "-m", "pip", "install", "--quiet", *pins]
    return [peer for peer in PEERS if subprocess.run([*install, peer]).returncode == 0]


def run_in_peers(script, case, *arguments):
    """What a script prints when it is given the path of the pickled `case`."""
    installed_peers()
    with tempfile.TemporaryDirectory() as folder:
        joblib.dump(case, path := Path(folder) / "case.pickle")
        return subprocess.check_output(
            [PYTHON, HERE / script, *arguments, path],
            text=True,
            stderr=subprocess.DEVNULL,
        )


def time_peers(
    model, X, features, intervals=100, pairs=(), categorical=(), bootstraps=0, repeats=3
):
    """Seconds for each peer that can do the job, with its parallelism on or off."""
    case, found = dict(locals()), {}
    for peer in installed_peers():
        try:
            if (result := run_in_peers("peers.py", case, peer).split()[-1]) != "nan":
                found[peer] = float(result)
        except subprocess.CalledProcessError:
            print(f"{peer} failed on this case.", file=sys.stderr)
    return found
