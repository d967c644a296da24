"""A motor turns a slider-crank against a spring. The slider and the motor's torque follow the textbook's formulas."""

import numpy as np

import torsor as ts

CRANK, ROD = 0.05, 0.2  # m
STIFFNESS, REST = 400.0, 0.3  # N/m and m, of a spring from the slider to a wall at x = WALL
WALL = 0.45  # m
SPEED = 1.0  # rad/s: slow enough for inertia not to count


def linkage():
    b = ts.ModelBuilder("slider-crank")
    for name, length in (("crank", CRANK), ("rod", ROD)):
        bar = ts.Box((length, 0.01, 0.005), xyz=(length / 2, 0, 0))
        b.add_link(name, mass=0.05, com=bar.xyz, inertia=0.05 * length**2 / 12, visuals=[bar])
    b.add_link("slider", mass=0.1, inertia=1e-5, visuals=[ts.Box((0.04, 0.03, 0.02))])
    b.add_joint("motor", "continuous", "world", "crank", axis=(0, 0, 1))
    b.add_joint("knee", "continuous", "crank", "rod", axis=(0, 0, 1), xyz=(CRANK, 0, 0))
    b.add_joint("slide", "prismatic", "world", "slider")
    b.add_loop("pin", "point", "rod", "slider", xyz_a=(ROD, 0, 0))
    return b.build()


def main():
    """Gives the largest errors in the slider's position and in the torque, in m and N m."""
    model = linkage()
    q = ts.close_loops(model, [0, 0, ROD], hold=["motor"])
    scene = ts.Scene(
        robot=[{"name": "press", "model": model, "q": q, "kp": {"motor": 200}, "kd": {"motor": 1}}],
        spring=[{"a": "press/slider", "xyz_b": (WALL, 0, 0), "stiffness": STIFFNESS, "rest": REST}],
    )
    run = ts.simulate(scene, 2 * np.pi / SPEED, lambda t, q, v: [SPEED * t, 0, 0])

    (angle, _, slide), torque = run["press/q"][200:].T, run["press/tau"][200:, 0]
    along = np.sqrt(ROD**2 - (CRANK * np.sin(angle)) ** 2)
    position, slope = CRANK * np.cos(angle) + along, -CRANK * np.sin(angle) * (1 + CRANK * np.cos(angle) / along)
    by_virtual_work = STIFFNESS * (REST - (WALL - position)) * slope
    errors = np.abs(slide - position).max(), np.abs(torque - by_virtual_work).max()
    print(f"the slider is within {errors[0]:.0e} m of its formula")
    print(f"the torque peaks at {torque.max():.3f} N m, and is within {errors[1]:.0e} N m of its formula")
    return errors


if __name__ == "__main__":
    main()
