"""The job whose bits `check_platforms.py` compares: `python platform_job.py RESULTS.npz`.

Inputs come from random integers alone, since NumPy's other distributions and its sines differ between systems.
"""

import platform
import sys
import time

import numpy as np

import torsor as ts


def dynamics() -> dict[str, np.ndarray]:
    """One state and a batch, which run different code. The derivatives' stack frame spans many pages."""
    model, rng = ts.examples.load("quadruped", floating=True), np.random.default_rng(0)
    q, v, a = (rng.integers(-1000, 1000, (100, size)) / 1024 for size in (model.nq, model.nv, model.nv))
    return {
        "one state": ts.inverse_dynamics(model, q[0], v[0], a[0]),
        "batch": ts.forward_dynamics(model, q, v, a),
        "derivatives": np.stack(ts.inverse_dynamics_derivatives(model, q, v, a)),
    }


def rollout() -> dict[str, np.ndarray]:
    controls = np.random.default_rng(1).integers(-100, 100, (9, 400, 12)) / 1024
    out = ts.rollout(ts.examples.scene("quadruped_landing"), controls)
    return {"q": out.q, "v": out.v}


def simulation() -> dict[str, np.ndarray]:
    runs = {name: ts.simulate(ts.examples.scene(name), 1.0) for name in ("dominoes", "arm_pushing")}
    return {f"{name}, {key}": array for name, run in runs.items() for key, array in run.items()}


def main(output: str) -> None:
    print(f"  Python {platform.python_version()} on {platform.system()}, {platform.machine()}", flush=True)
    results = {}
    for job in (dynamics, rollout, simulation):
        start = time.monotonic()
        results |= {f"{job.__name__}: {name}": array for name, array in job().items()}
        print(f"  {job.__name__} ran in {time.monotonic() - start:.0f} s", flush=True)
    np.savez(output, **results)


if __name__ == "__main__":
    main(*sys.argv[1:])
