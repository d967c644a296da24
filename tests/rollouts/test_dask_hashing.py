import distributed
import numpy as np

import torsor as ts


def test_dask_is_not_asked_to_hash_the_tasks(monkeypatch):
    scene, controls = ts.examples.scene("quadruped_landing"), np.zeros((4, 3, 12))
    options = {"protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.Client(processes=False, **options) as client:
        monkeypatch.setattr(distributed.client, "tokenize", None)
        shared = ts.rollout(scene, controls, executor=client.get_executor(), worlds_per_task=2)
    np.testing.assert_array_equal(shared.q, ts.rollout(scene, controls).q)
