"""A real Dask cluster of two worker processes on loopback."""

import concurrent.futures
import os
import signal
import time

import numpy as np
from distributed import Client, LocalCluster

import torsor as ts
from tests.support.rollouts import bits


def test_a_cluster_gives_the_local_result_even_if_a_worker_is_killed(tmp_path, monkeypatch):
    scene, rng = ts.examples.scene("quadruped_landing", height=0.02), np.random.default_rng(0)
    cost = ts.compile(lambda q, v, u: v @ v, 19, 18, 12)
    arguments = {"controls": rng.normal(0, 0.2, (96, 1000, 12)), "mass_scale": rng.uniform(1, 2, 96), "keep": 100}
    local = ts.rollout(scene, **arguments, cost=cost, contact_forces=True)
    monkeypatch.setenv("TORSOR_CACHE", str(tmp_path))  # so the workers compile for themselves
    options = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, silence_logs=50, **options) as cluster,
        Client(cluster) as client,
        concurrent.futures.ThreadPoolExecutor(1) as background,
    ):

        def run():
            shared = {"executor": client.get_executor(), "worlds_per_task": 8}
            return ts.rollout(scene, **arguments, cost=cost, contact_forces=True, **shared)

        undisturbed, pids = run(), client.run(os.getpid)
        running, busy = background.submit(run), []
        while not busy:
            assert not running.done()
            time.sleep(0.005)
            busy = [worker for worker, tasks in client.processing().items() if tasks]
        os.kill(pids[busy[0]], getattr(signal, "SIGKILL", signal.SIGTERM))  # on Windows either kills
        assert not running.done()
        disturbed = running.result(timeout=120)
    assert list(tmp_path.iterdir())
    for out in (undisturbed, disturbed):
        for found, expected in zip(bits(out), bits(local), strict=True):
            np.testing.assert_array_equal(found, expected)
