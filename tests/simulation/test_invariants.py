"""Seeded random scenes, held to what no scene may break."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

import torsor as ts
from tests.support import random_scenes as random
from tests.support.random_scenes import MIRROR, SIZE

SEEDS = range(8)
GROUND = {"name": "ground", "shape": "plane"}

pytestmark = pytest.mark.filterwarnings("ignore:the contact solver did not converge")


def step_of(seed):
    return (1e-3, 2e-3, 4e-3, 0.5e-3)[seed % 4]


def dropped(rng, count, restitution):
    places = random.lattice(rng, count) + np.array([0, 0, 0.5])
    return [random.random_body(rng, f"body{k}", place, 0.5, restitution) for k, place in enumerate(places)]


@pytest.mark.parametrize("seed", SEEDS)
def test_no_energy_is_gained_on_rough_ground(seed):
    """Not between any two moments, by more than a thousandth of what falling sets free."""
    rng = np.random.default_rng([1, seed])
    bodies, robot = dropped(rng, 6, restitution=1.0), random.random_snake(rng, [0.1, 0, 1.4])
    energy = ts.simulate(ts.Scene(dt=step_of(seed), body=[random.rough_ground(rng), *bodies], robot=[robot]), 2)[
        "energy"
    ]
    assert (energy - np.minimum.accumulate(energy)).max() < 1e-3 * np.ptp(energy)


def momenta_of_bodies(scene, run):
    """Angular about the origin, and linear."""
    total = np.zeros((len(run["time"]), 6))
    for body in scene._setup.bodies:
        turn, spin = Rotation.from_quat(run[f"{body.name}/orientation"]), run[f"{body.name}/angular_velocity"]
        lever = turn.apply(body.com.copy())
        linear = body.mass * (run[f"{body.name}/velocity"] + np.cross(spin, lever))
        own = turn.apply(turn.inv().apply(spin) @ body.inertia)
        total += np.hstack([own + np.cross(run[f"{body.name}/position"] + lever, linear), linear])
    return total


def converging(rng, robots, dt):
    """A run without gravity, in which eight bodies fly together. It gives their momenta too."""
    bodies = [random.random_body(rng, f"body{k}", place, 0.1, 1.0) for k, place in enumerate(random.lattice(rng, 8))]
    bodies = [body | {"position": 2 * body["position"], "velocity": -4 * body["position"]} for body in bodies]
    scene = ts.Scene(dt=dt, gravity=[0, 0, 0], body=bodies, robot=robots)
    run = ts.simulate(scene, 1)
    assert np.abs(run["body0/contact_force"]).max() + np.abs(run["body1/contact_force"]).max() > 0
    return run, momenta_of_bodies(scene, run), sum(body["mass"] * np.linalg.norm(body["velocity"]) for body in bodies)


@pytest.mark.parametrize("seed", SEEDS)
def test_free_bodies_keep_their_momentum(seed):
    """A push out of overlap moves a body, which changes its angular momentum about the origin."""
    _, momenta, scale = converging(np.random.default_rng([2, seed]), [], step_of(seed))
    assert np.ptp(momenta[:, 3:], axis=0).max() < 1e-13 * scale
    assert np.ptp(momenta[:, :3], axis=0).max() < 1e-4 * scale * SIZE


@pytest.mark.parametrize("seed", SEEDS)
def test_a_robot_among_them_keeps_it_to_first_order(seed):
    """An impulse acts on it in the pose of the step's start, and struck links turn at up to some 10 rad/s."""
    rng, dt, model = np.random.default_rng([2, seed]), step_of(seed), random.snake()
    run, momenta, scale = converging(rng, [random.random_snake(rng, [0, 0, 0])], dt)
    own, centre = ts.momentum(model, run["snake/q"], run["snake/v"]), ts.center_of_mass(model, run["snake/q"])
    momenta += np.hstack([own[:, :3] + np.cross(centre, own[:, 3:]), own[:, 3:]])
    assert np.ptp(momenta[:, 3:], axis=0).max() < 10 * dt * scale
    assert np.ptp(momenta[:, :3], axis=0).max() < 10 * dt * scale * np.abs(centre).max(initial=0.5)  # its lever


@pytest.mark.parametrize("seed", SEEDS)
def test_nothing_leaves_a_closed_box(seed):
    """Its walls are six boxes 1 cm thick, or for odd seeds the twelve triangles of one mesh."""
    rng, half = np.random.default_rng([3, seed]), 0.7
    walls = [
        {
            "name": f"wall{axis}{side}",
            "shape": "box",
            "fixed": True,
            "position": side * (half + 0.005) * np.eye(3)[axis],
        }
        | {"size": np.where(np.arange(3) == axis, 0.01, 2 * half + 0.02)}
        for axis in range(3)
        for side in (-1, 1)
    ]
    if seed % 2:
        corners = half * (2.0 * np.array(list(np.ndindex(2, 2, 2))) - 1)
        quads = [[0, 2, 3, 1], [4, 5, 7, 6], [0, 1, 5, 4], [2, 6, 7, 3], [0, 4, 6, 2], [1, 3, 7, 5]]
        faces = [[quad[0], quad[k], quad[k + 1]] for quad in quads for k in (1, 2)]
        walls = [
            {
                "name": "walls",
                "shape": "mesh",
                "vertices": corners,
                "faces": faces,
                "fixed": True,
                "collide": "triangles",
            }
        ]
    bodies = [random.random_body(rng, f"body{k}", place, 15, 1.0) for k, place in enumerate(random.lattice(rng, 6))]
    robot = random.random_snake(rng, [0.42, 0, 0])
    robot["q"][3:7] = Rotation.from_euler("z", np.pi / 2).as_quat()
    run = ts.simulate(ts.Scene(dt=(4e-3, 1e-2)[seed // 2 % 2], body=walls + bodies, robot=[robot]), 1)
    assert max(np.abs(run[f"{body['name']}/position"]).max() for body in bodies) < half
    assert np.abs(ts.center_of_mass(random.snake(), run["snake/q"])).max() < half


@pytest.mark.parametrize("seed", SEEDS)
def test_a_mirrored_scene_gives_the_mirrored_motion(seed):
    """Tumbling magnifies rounding at every impact, so the run is as long as landing and settling take."""
    rng = np.random.default_rng([4, seed])
    ground = random.as_triangles(random.rough_ground(rng)) if seed % 2 else GROUND
    bodies = [random.random_body(rng, f"body{k}", [0.4 * k - 0.8, 0.1, 0.2], 0.5, 0.5) for k in range(4)]
    robot = random.random_snake(rng, [1, -0.6, 0.4])
    one, other = (
        ts.simulate(ts.Scene(dt=step_of(seed), body=[*map(image, [ground, *bodies])], robot=[image(robot)]), 0.6)
        for image in (dict, random.mirrored)
    )
    for body in bodies:
        assert_allclose(other[f"{body['name']}/position"] * MIRROR, one[f"{body['name']}/position"], atol=1e-3 * SIZE)
    assert_allclose(other["snake/q"][:, :3] * MIRROR, one["snake/q"][:, :3], atol=1e-2 * SIZE)
