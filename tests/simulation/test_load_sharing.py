"""Where rigid contact leaves the loads open, they are those of equal stiff springs."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

import torsor as ts
from tests.support.contact_table.trial import G
from tests.support.sliding import sliding_on_springs

GROUND = {"name": "ground", "shape": "plane"}


def loads_and_points(scene, steps):
    simulation = ts.Simulation(scene)
    simulation.step(steps)
    contacts = [contact for contact in simulation.contacts() if contact.gap < 1e-4]
    return np.abs([contact.force[2] for contact in contacts]), np.array([contact.point[:2] for contact in contacts])


def linear_loads(points, weight, centre):
    """The loads of least norm that carry a weight at this place: they are linear in x and y."""
    balance = np.vstack([np.ones(len(points)), (points - centre).T])
    return np.linalg.lstsq(balance, [weight, 0, 0], rcond=None)[0]


@pytest.mark.parametrize("drop", [0, 0.013])
def test_a_box_with_its_mass_off_centre_loads_its_corners_linearly(drop):
    com = np.array([0.03, -0.02, 0])
    box = {"name": "box", "shape": "box", "size": [0.4, 0.2, 0.1], "mass": 3, "com": com, "inertia": [0.01, 0.04, 0.05]}
    box |= {"position": [0, 0, 0.05 + drop], "rpy": [drop, 0, 0.7]}
    loads, points = loads_and_points(ts.Scene(body=[GROUND, box]), 500)
    centre = points.mean(axis=0) + Rotation.from_euler("z", 0.7).apply(com)[:2]
    assert len(loads) == 4
    assert_allclose(loads, linear_loads(points, 3 * G, centre), rtol=5e-3)


def test_six_feet_of_a_table_share_a_load_that_stands_on_it():
    feet = [
        {"shape": "sphere", "radius": 0.02, "position": [x, y, 0.02]} for x in (-0.5, 0.1, 0.5) for y in (-0.3, 0.3)
    ]
    top = {"shape": "box", "size": [1.2, 0.8, 0.04], "position": [0, 0, 0.5]}
    table = {"name": "table", "part": [*feet, top], "mass": 10, "com": [0, 0, 0.5], "inertia": [1, 1, 2]}
    ball = {"name": "ball", "shape": "sphere", "radius": 0.1, "mass": 10, "position": [0.2, 0.1, 0.62]}
    loads, points = loads_and_points(ts.Scene(body=[GROUND, table, ball]), 100)
    on_feet = np.abs(points[:, 1]) > 0.2
    assert on_feet.sum() == 6
    assert_allclose(loads[on_feet], linear_loads(points[on_feet], 20 * G, [0.1, 0.05]), rtol=5e-3)


@pytest.mark.parametrize("dt", [0.5e-3, 2e-3])
def test_a_box_that_slides_and_spins_follows_the_path_of_one_on_springs(dt):
    size, mass, start = np.array([0.3, 0.2, 0.1]), 2.0, np.array([0, 0, 0.3, 2.0, 0.5, 6.0])
    box = {"name": "box", "shape": "box", "size": size, "mass": mass, "position": [0, 0, 0.05], "rpy": [0, 0, start[2]]}
    run = ts.simulate(
        ts.Scene(dt=dt, body=[GROUND, box | {"velocity": [2, 0.5, 0], "angular_velocity": [0, 0, 6]}]), 0.3
    )
    corners = size[:2] / 2 * np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]])
    expected = sliding_on_springs(corners, 0.05, mass, mass * (size[:2] ** 2).sum() / 12, start, run["time"])
    assert_allclose(run["box/velocity"][:, :2], expected[:, 3:5], atol=2 * dt)
    assert_allclose(run["box/angular_velocity"][:, 2], expected[:, 5], atol=10 * dt)


def test_a_robot_that_has_landed_on_single_points_shares_its_load_at_once():
    """Each foot is a link of its own, on a hinge that turns nothing."""
    b, corners = ts.ModelBuilder(), [(0.3, 0.2), (-0.3, 0.2), (-0.3, -0.2), (0.3, -0.2)]
    b.add_link("top", mass=2, inertia=0.1)
    for k, (x, y) in enumerate(corners):
        b.add_link(f"foot{k}", mass=0.25, inertia=1e-3, shapes=[ts.Sphere(0.02)])
        b.add_joint(f"swivel{k}", "continuous", "top", f"foot{k}", xyz=(x, y, -0.1), axis=(0, 0, 1))
    table = {"name": "table", "model": b.build(floating=True), "position": [0, 0, 0.125], "rpy": [0.01, 0.005, 0]}
    loads, _ = loads_and_points(ts.Scene(dt=0.004, body=[GROUND], robot=[table]), 100)
    assert_allclose(loads, [3 * G / 4] * 4, rtol=5e-3)
