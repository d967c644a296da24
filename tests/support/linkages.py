"""Linkages of thin uniform rods, and their motion from the closed form of their geometry.

The planar ones move in the x-z plane, and their angles are counted from x towards z.
"""

from typing import NamedTuple

import numpy as np
from scipy.integrate import solve_ivp
from scipy.interpolate import CubicSpline

import torsor as ts

G = 9.81
ACROSS = (0, -1, 0)


def add_rod(b, name, length, mass, **more):
    """Along x from the link's origin."""
    moment = mass * length**2 / 12
    b.add_link(name, mass=mass, com=(length / 2, 0, 0), inertia=(moment * 1e-4, moment, moment), **more)


def at(length, angle):
    return length * np.array([np.cos(angle), 0 * angle, np.sin(angle)])


def angle_of(vector):
    return np.arctan2(vector[2], vector[0])


def meeting(a, radius_a, b, radius_b, side=1):
    """Of two circles in the x-z plane: on the left of the line from a to b, or on its right."""
    d = b - a
    along = (radius_a**2 - radius_b**2 + d @ d) / (2 * (d @ d))
    return a + along * d + side * np.sqrt(radius_a**2 / (d @ d) - along**2) * np.array([-d[2], 0, d[0]])


class Linkage(NamedTuple):
    """It has one degree of freedom, the angle of its first joint."""

    model: ts.Model
    q_at: object  # q, from that angle
    rods: object  # (mass, one end, the other) for each, from that angle. A point mass has both ends alike

    def _inertia_and_weight(self, angle):
        inertia = weight = 0
        for mass, *ends in self.rods(angle + 1e-30j):
            a, b = (end.imag / 1e-30 for end in ends)
            inertia, weight = inertia + mass * (a @ a + a @ b + b @ b) / 3, weight + mass * G * (a[2] + b[2]) / 2
        return inertia, weight

    def acceleration(self, angle, rate, torque=0.0):
        """Lagrange's equation."""
        inertia, weight = self._inertia_and_weight(angle)
        slope = (self._inertia_and_weight(angle + 1e-5)[0] - self._inertia_and_weight(angle - 1e-5)[0]) / 2e-5
        return (torque - weight - slope * rate**2 / 2) / inertia

    def angles(self, angle, rate, times):
        """The same equation integrated, with its coefficients from a periodic table."""
        grid = np.linspace(0, 2 * np.pi, 1025)
        table = CubicSpline(grid, [self._inertia_and_weight(x) for x in [*grid[:-1], 0]], bc_type="periodic")

        def rates(_, x):
            (inertia, weight), (slope, _) = table(x[0]), table(x[0], 1)
            return x[1], -(weight + slope * x[1] ** 2 / 2) / inertia

        return solve_ivp(rates, (0, times[-1]), [angle, rate], "DOP853", times, rtol=1e-8, atol=1e-8).y[0]

    def state(self, angle, rate=0.0):
        return self.q_at(angle), ts.difference(
            self.model, self.q_at(angle - 1e-6), self.q_at(angle + 1e-6)
        ) * rate / 2e-6

    def scene(self, angle, rate=0.0, **settings):
        q, v = self.state(angle, rate)
        return ts.Scene.from_model(self.model, q=q, v=v, **settings)


def four_bar(crank=0.1, coupler=0.35, rocker=0.25, ground=0.3, masses=(0.3, 0.5, 0.4), far_joint=None, **loop):
    """`far_joint` gives the point between coupler and rocker, where the two circles alone would not say which it is."""
    b, pivot = ts.ModelBuilder("four-bar"), np.array([ground, 0, 0])
    for name, length, mass in zip(("crank", "coupler", "rocker"), (crank, coupler, rocker), masses, strict=True):
        add_rod(b, name, length, mass)
    b.add_joint("drive", "continuous", "world", "crank", axis=ACROSS)
    b.add_joint("knee", "continuous", "crank", "coupler", axis=ACROSS, xyz=(crank, 0, 0))
    b.add_joint("pivot", "continuous", "world", "rocker", axis=ACROSS, xyz=pivot)
    b.add_loop("pin", "point", "coupler", "rocker", (coupler, 0, 0), (rocker, 0, 0), **loop)

    def rods(angle):
        near = at(crank, angle)
        far = far_joint(angle) if far_joint else meeting(near, coupler, pivot, rocker)
        return list(zip(masses, (0 * near, near, pivot + 0 * near), (near, far, far), strict=True))

    def q_at(angle):
        _, second, third = (angle_of(end - start) for _, start, end in rods(angle))
        return np.array([angle, second - angle, third])

    return Linkage(b.build(), q_at, rods)


def parallelogram(crank=0.1, ground=0.3):
    """It is singular when it lies flat, twice a turn."""
    return four_bar(crank, ground, crank, ground, far_joint=lambda angle: at(crank, angle) + at(ground, 0))


def slider_crank(crank=0.1, rod=0.3, masses=(0.3, 0.4, 0.5)):
    """With a rod as long as the crank, it is singular when the slider passes the crank's axis."""
    b = ts.ModelBuilder("slider-crank")
    add_rod(b, "crank", crank, masses[0])
    add_rod(b, "rod", rod, masses[1])
    b.add_link("slider", mass=masses[2], inertia=1e-4)
    b.add_joint("drive", "continuous", "world", "crank", axis=ACROSS)
    b.add_joint("knee", "continuous", "crank", "rod", axis=ACROSS, xyz=(crank, 0, 0))
    b.add_joint("slide", "prismatic", "world", "slider")
    b.add_loop("pin", "point", "rod", "slider", (rod, 0, 0))

    def rods(angle):
        near = at(crank, angle)
        far = np.array([near[0] + (near[0] if rod == crank else np.sqrt(rod**2 - near[2] ** 2)), 0, 0])
        return list(zip(masses, (0 * near, near, far), (near, far, far), strict=True))

    def q_at(angle):
        _, (_, near, far), _ = rods(angle)
        return np.array([angle, angle_of(far - near) - angle, far[0]])

    return Linkage(b.build(), q_at, rods)


DELTA = {"base": 0.12, "arm": 0.2, "rod": 0.45, "platform": 0.04, "width": 0.08}


def delta(flat=False):
    """Three counterweighted arms, each with two rods on ball joints. Its closed form is for all three moving alike.

    If `flat`, its rods just reach the platform when the arms are level. All then lie in one plane, where the loops lose
    three of their rows and the platform could go on either up or down.
    """
    base, arm, rod, platform, width = DELTA.values()
    rod = base + arm - platform if flat else rod
    b = ts.ModelBuilder("delta")
    b.add_link("platform", mass=0.5, inertia=5e-4)
    for k in range(3):
        turn = ts.spatial.rpy_to_matrix([0, 0, heading := 2 * np.pi * k / 3])
        add_rod(b, f"arm{k}", arm, 0.3)
        b.add_joint(
            f"motor{k}", "revolute", "world", f"arm{k}", axis=ACROSS, xyz=turn[:, 0] * base, rpy=(0, 0, heading)
        )
        b.add_link(f"weight{k}", mass=1.0, inertia=1e-9)
        b.add_joint(f"weight{k}", "fixed", f"arm{k}", f"weight{k}", xyz=at(0.15, -2.3))
        for side, y in (("left", width / 2), ("right", -width / 2)):
            add_rod(b, name := f"{side}{k}", rod, 0.05)
            b.add_joint(f"{name}_elbow", "spherical", f"arm{k}", name, xyz=(arm, y, 0))
            if name == "left0":
                b.add_link("wrist")
                b.add_joint("wrist", "spherical", name, "wrist", xyz=(rod, 0, 0))
                b.add_joint("mount", "fixed", "wrist", "platform", xyz=(-platform, -y, 0))
            else:
                b.add_loop(name, "point", name, "platform", (rod, 0, 0), turn @ [platform, y, 0])
    model = b.build()

    def rods(angle):
        shoulder = np.array([base, 0, 0 * angle])
        elbow = shoulder + at(arm, angle)
        reach = elbow[0] - platform
        drop = -np.tan(angle / 2) * np.sqrt(arm * (1 + np.cos(angle)) * (rod + reach)) if flat else None
        wrist = np.array([platform, 0, elbow[2] - (drop if flat else np.sqrt(rod**2 - reach**2))])
        weight = shoulder + at(0.15, angle - 2.3)
        return [(3 * 0.3, shoulder, elbow), (6 * 0.05, elbow, wrist), (0.5, wrist, wrist), (3.0, weight, weight)]

    def q_at(angle):
        _, elbow, wrist = rods(angle)[1]
        q, slope = model.neutral(), angle_of(wrist - elbow)
        for name in model.joint_names:
            about = -slope if name == "wrist" else slope - angle
            q[model.q_index(name)] = (
                angle if name.startswith("motor") else [0, -np.sin(about / 2), 0, np.cos(about / 2)]
            )
        return q

    return Linkage(model, q_at, rods)


GRIPPER = {"link": 0.06, "palm": 0.03, "spacing": 0.015, "pad": 0.01}


def gripper(lift=False):
    """Two parallelograms that hang from a palm, geared to each other. They close as the angle falls from -1.

    With `lift` the palm is on a vertical slide, whose joint comes last.
    """
    link, palm, spacing, pad = GRIPPER.values()
    b = ts.ModelBuilder("gripper")
    b.add_link("palm", mass=0.3, inertia=3e-4)
    b.add_joint("lift", "prismatic" if lift else "fixed", "world", "palm", axis=(0, 0, 1))
    for side, heading in (("right", 0), ("left", np.pi)):
        x, place = np.cos(heading), {"axis": ACROSS, "rpy": (0, 0, heading)}
        for name, offset in (("inner", palm), ("outer", palm + spacing)):
            add_rod(b, f"{side}_{name}", link, 0.01)
            b.add_joint(f"{side}_{name}", "revolute", "palm", f"{side}_{name}", xyz=(x * offset, 0, 0), **place)
        shape = ts.Box((pad, 0.03, 0.04), xyz=(0, 0, -0.02))
        b.add_link(f"{side}_finger", mass=0.03, com=shape.xyz, inertia=5e-6, shapes=[shape], friction=0.8)
        b.add_joint(f"{side}_wrist", "revolute", f"{side}_inner", f"{side}_finger", axis=ACROSS, xyz=(link, 0, 0))
        b.add_loop(f"{side}_pin", "point", f"{side}_outer", f"{side}_finger", (link, 0, 0), (spacing, 0, 0))
    b.add_coupling("gears", "left_inner", "right_inner")
    joints = [f"{side}_{name}" for side in ("right", "left") for name in ("inner", "wrist", "outer")]

    def rods(angle):
        tip = at(link, angle)
        return [(4 * 0.01, 0 * tip, tip), (2 * 0.03, tip, tip)]

    def q_at(angle):
        return np.array([angle, -angle, angle] * 2 + [0.0] * lift)

    return Linkage(b.build(joint_order=joints + ["lift"] * lift), q_at, rods)


# Each with its first angle and rate. The last four pass through singular poses.
RUNS = {
    "four-bar": (four_bar, 1.0, 0.0),
    "slider-crank": (slider_crank, 1.0, 5.0),
    "delta robot": (delta, -0.7, 0.0),
    "gripper": (gripper, -0.5, 0.0),
    "parallelogram": (parallelogram, 1.0, 10.0),
    "isosceles slider-crank": (lambda: slider_crank(rod=0.1), 1.0, 0.0),
    "gripper, through flat": (gripper, 0.5, 0.0),
    "delta robot, through flat": (lambda: delta(flat=True), 0.3, 0.0),
}


def gaps(model, q):
    """The distance between the two ends of each loop, on a last axis."""

    def point(link, frame):
        pose = ts.frame_pose(model, q, link)
        return pose[..., :3, 3] + pose[..., :3, :3] @ np.array([*frame.r], float)

    loops = model._description.closures.loops
    return np.stack(
        [np.linalg.norm(point(x.link_a, x.frame_a) - point(x.link_b, x.frame_b), axis=-1) for x in loops], -1
    )


def energies(model, q, v):
    """The total, and the kinetic."""
    kinetic = ts.kinetic_energy(model, q, v)
    return kinetic + ts.potential_energy(model, q), kinetic
