import csv
import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from obliq import InputError
from obliq.common.runner import Workers
from obliq.common.study import Study, checkpoint
from obliq.common.study.results import average
from obliq.common.study.running import run_study
from tests.common.coins import toss

STUDY = Study(
    title="Coins",
    trials=150,
    settings=[{"chance": 0.2}, {"chance": 0.9}],
    metrics={"heads": "share", "error": "rms"},
    trial=toss,
    figures={"coins": lambda figure, results: results.plot(figure.gca(), "heads", "chance")},
    conclude=lambda results: "Done.",
)


def table(folder, progress=lambda done, total: None, trials=None, **workers):
    options = {"seed": 0, "source": None, "workers": Workers(**workers), "progress": progress}
    run_study("coins", STUDY, folder, trials=trials, **options)
    return (folder / "results.csv").read_bytes()


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    return table(tmp_path_factory.mktemp("coins"), jobs=1)


def test_the_table_holds_the_truth_within_four_standard_errors(reference):
    rows = list(csv.DictReader(reference.decode().splitlines()))
    assert len(rows) == 2
    for row in rows:
        for metric, truth in (("heads", float(row["chance"])), ("error", 1)):
            value, low, high = (float(row[metric + end]) for end in ("", "_low", "_high"))
            assert abs(value - truth) < high - low < 0.3


@pytest.mark.parametrize(("kind", "truth"), [("mean", 0), ("rms", 1), ("share", 0.5)])
def test_intervals_cover_95_percent(kind, truth):
    draws = np.random.default_rng(0).standard_normal((2000, 60))
    estimates = [average(row > 0 if kind == "share" else row, kind) for row in draws]
    assert np.mean([low < truth < high for _, low, high in estimates]) == pytest.approx(
        0.95, abs=0.02
    )


def test_two_workers_give_the_same_bytes(tmp_path, reference):
    assert table(tmp_path, jobs=2) == reference


def test_a_killed_run_resumes_to_the_same_bytes(tmp_path, reference):
    def stop(done, total):
        if done == 100:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        table(tmp_path, stop, jobs=1)
    saved = tmp_path / "checkpoint.jsonl"
    saved.write_bytes(saved.read_bytes()[:-9])
    counts = []
    assert table(tmp_path, lambda done, total: counts.append(done), jobs=1) == reference
    assert counts[0] == 99


def test_other_settings_are_refused(tmp_path):
    table(tmp_path, trials=2)
    with pytest.raises(InputError, match="trials 2, not 3"):
        table(tmp_path, trials=3)


@given(st.dictionaries(st.text(), st.dictionaries(st.text(), st.floats(-1e300, 1e300))))
def test_a_checkpoint_gives_back_what_was_stored(tmp_path, outcome):
    path, plan = tmp_path / "checkpoint", checkpoint.Plan("coins", 1, 0, None, [{"a": 0.1}])
    checkpoint.start_checkpoint(path, plan)
    with checkpoint.extend_checkpoint(path) as store:
        store(0, 3, outcome)
    assert checkpoint.read_checkpoint(path, plan) == {(0, 3): outcome}


@contextmanager
def dask(folder, *arguments):
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    common = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
    command = [sys.executable, "-m", "dask", *arguments, *common, "--scheduler-file=cluster.json"]
    with subprocess.Popen(command, cwd=folder, env=environment, stderr=subprocess.DEVNULL) as child:
        try:
            yield child
        finally:
            child.kill()


def test_a_cluster_that_loses_a_worker_gives_the_same_bytes(tmp_path, reference):
    from distributed import Client

    with ExitStack() as stack:
        stack.enter_context(dask(tmp_path, "scheduler", "--port=0"))
        worker = ("worker", "--nthreads=1", "--no-nanny", "--local-directory=.")
        victim, _ = (stack.enter_context(dask(tmp_path, *worker)) for _ in range(2))
        card = tmp_path / "cluster.json"
        for _ in range(600):
            if card.exists() and card.read_text().endswith("}"):
                break
            time.sleep(0.1)
        address = json.loads(card.read_text())["address"]
        with Client(address) as client:
            client.wait_for_workers(2, timeout=60)

        def kill_midway(done, total):
            if done == 20:
                victim.kill()

        assert table(tmp_path / "study", kill_midway, scheduler=address) == reference
        assert victim.wait(10) == -9
