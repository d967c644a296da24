"""Rollouts on a GPU have the CPU's bits. Without a GPU, the device's code runs behind a stand-in for the driver."""

import numpy as np
import pytest
import trimesh

import torsor as ts
from tests.rollouts.test_same_bits import dog, solids, worlds  # noqa: F401 (a fixture)
from tests.support import cuda
from tests.support.rollouts import bits
from tests.support.scenery import ball
from torsor.compiler.cuda import resident
from torsor.compiler.cuda.image import Block
from torsor.simulation.rollouts import job

pytestmark = [pytest.mark.usefixtures("gpu"), pytest.mark.filterwarnings("ignore:the contact solver did not converge")]
each_dtype = pytest.mark.parametrize("dtype", ["float32", "float64"])


def on_both(scene, controls=None, **arguments):
    found, expected = (ts.rollout(scene, controls, device=device, **arguments) for device in ("cuda", "cpu"))
    assert (found.path, found.q.dtype, found.q.shape) == ("cuda", expected.q.dtype, expected.q.shape)
    for one, other in zip(bits(found), bits(expected), strict=True):
        np.testing.assert_array_equal(one, other)
    np.testing.assert_array_equal(found.unconverged, expected.unconverged)
    return found


def targets(scene, count, steps):
    start = ts.Simulation(scene).controls
    return start + np.random.default_rng(0).normal(0, 0.5, (count, steps // 10, len(start))).repeat(10, axis=1)


def with_every_unit(folder):
    """It needs all the code that is compiled only for some scenes."""
    rng, bowl = np.random.default_rng(0), trimesh.creation.annulus(0.2, 0.5, 0.1, sections=12)
    fixed = [
        {"name": "hills", "shape": "heightfield", "size": (4, 4), "heights": rng.uniform(0, 0.05, (17, 17))},
        {"name": "ring", "shape": "mesh", "vertices": bowl.vertices, "faces": bowl.faces, "collide": "triangles"}
        | {"fixed": True, "position": (0, 0.3, 0.05)},
    ]
    sensors = [{"name": kind, "kind": kind, "frame": "dog/trunk"} for kind in ("accelerometer", "gyro", "touch")]
    sensors += [{"name": "down", "kind": "rangefinder", "frame": "dog/trunk", "rpy": (3, 0, 0)}]
    egg = {"name": "egg", "shape": "ellipsoid", "radii": (0.1, 0.07, 0.05), "mass": 1, "position": (1, 0, 0.3)}
    robot = dog("dog", position=(0, 0, 0.55))
    return ts.Scene(
        body=[*fixed, egg, *solids(rng, folder, 2)],
        robot=[robot],
        sensor=sensors,
        loop=[{"kind": "point", "a": "solid0", "b": "solid1", "at": (0, 0, 0.8)}],
        dt=0.004,
    )


def test_this_runs_on_a_real_gpu():
    if not cuda.real_gpu():
        pytest.skip("there is no GPU, so the other tests of this folder use the stand-in for its driver")
    assert ts.Worlds(ts.Scene(body=[ball()]), 1, device="cuda").q.device == "cuda:0"


@each_dtype
def test_every_kind_of_scene(worlds, dtype):  # noqa: F811
    scene, controls, q, v, path = worlds
    if path == "general":
        with pytest.raises(ts.TorsorError, match=r'too many moving shapes.*device="cpu"'):
            ts.rollout(scene, controls, device="cuda", dtype=dtype)
    else:
        out = on_both(scene, controls[:3], q=q[:3], v=v[:3], contact_forces=True, sensors=True, dtype=dtype)
        assert any(force.any() for force in out.contact_forces.values())


def test_terrain_sensors_and_a_cost_that_reads_them(tmp_path):
    scene = with_every_unit(tmp_path)
    nq, nv = len(ts.Simulation(scene).q), len(ts.Simulation(scene).v)
    cost = ts.compile(
        lambda q, v, u, spin, push, goal: (q[2] - goal) ** 2 + spin @ spin + push[2] + u @ u, nq, nv, 12, 3, 3, ()
    )
    inputs = {"spin": "sensor/gyro", "push": "hills/contact_force", "goal": np.linspace(0.2, 0.4, 200)}
    out = on_both(scene, targets(scene, 3, 200), sensors=True, cost=cost, cost_inputs=inputs, keep=7, dtype="float32")
    assert all(readings.any() for readings in out.sensors.values())
    lasting = [ts.Worlds(scene, 2, dtype="float32", device=device) for device in ("cuda", "cpu")]
    for each in lasting:
        each.step(n=60)
        assert each.sensors.keys() == out.sensors.keys()
        each.set([True, False], mass_scale=1.5)
        each.step(n=60)
    blocks = lasting[
        0
    ]._batch.resident.blocks()  # threads would race for what they share, which the stand-in cannot show
    np.testing.assert_array_equal(
        blocks.device.download(blocks._shared.address, (blocks._shared.size // 8,), np.int64),
        blocks._resolved(Block.SHARED)[0],
    )
    for name, readings in lasting[0].sensors.items():
        np.testing.assert_array_equal(readings, lasting[1].sensors[name])


@each_dtype
def test_drag_wind_and_runge_kutta_need_no_c_library(dtype):
    leaf = ball(velocity=(3, 0, 1), angular_velocity=(1, 2, 3), damping=70.0, angular_damping=0.5, quadratic_drag=0.1)
    wind = {"amplitude": (3, 0, 0), "frequency": 2}
    on_both(ts.Scene(body=[leaf], wind=wind), steps=50, dtype=dtype)
    pendulum = {"name": "pendulum", "model": ts.examples.load("double_pendulum"), "q": (1, 2)}
    on_both(ts.Scene(robot=[pendulum], integrator="rk4"), steps=50, dtype=dtype)


def test_properties_and_batch_axes_and_a_second_call(scene):
    varied = {"kp": np.linspace(20, 40, 2)[:, None], "friction": {"ground": [0.2, 0.9]}, "payload": {"dog/trunk": 2}}
    for scale in (1.0, 1.3):
        controls = targets(scene, 3, 100)[:, None]
        assert on_both(scene, controls, keep="last", mass_scale=scale, dtype="float32", **varied).q.shape[:2] == (3, 2)
    assert ts.rollout(scene, np.zeros((0, 5, 12)), device="cuda").q.shape[:2] == (0, 5)
    on_both(scene, steps=0, dtype="float32")


def test_a_full_buffer_changes_no_result(scene, monkeypatch):
    monkeypatch.setattr(resident, "FIRST_ROOM", {Block.OWN: 16, Block.WORK: 16})
    on_both(scene, targets(scene, 3, 200), contact_forces=True, dtype="float32")


def test_a_world_that_diverges_and_a_cost_without_a_value(scene):
    v = np.zeros((3, 24))
    v[1, 6] = 1e12
    height = ts.compile(lambda q, v, u: q[2], 26, 24, 12)
    out = on_both(scene, steps=20, v=v, cost=height, dtype="float32")
    assert (out.diverged.tolist(), out.cost[1]) == ([False, True, False], np.inf)
    root = ts.compile(lambda q, v, u: np.sqrt(q[2] - 0.44), 26, 24, 12)
    with pytest.raises(ts.TorsorError, match=r"in the cost \(batch row 0\): a result is not finite"):
        ts.rollout(scene, steps=100, v=v[:1], cost=root, device="cuda", dtype="float32")


def test_a_long_rollout_comes_in_pieces_that_ctrl_c_can_end(scene, stand_in, monkeypatch):
    monkeypatch.setattr(job, "_BURST_SECONDS", 0)
    monkeypatch.setattr(job, "_FIRST_BURST", 0)
    on_both(scene, steps=30, keep=4, dtype="float32")

    def interrupt():
        if len(stand_in.launches) == 40:
            stand_in.launches.append(0)
            raise KeyboardInterrupt

    stand_in.launches, stand_in.before_launch = [], interrupt
    with pytest.raises(KeyboardInterrupt):
        ts.rollout(scene, steps=10**6, keep="last", device="cuda", dtype="float32")
    on_both(scene, steps=30, dtype="float32")
