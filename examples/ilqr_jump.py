"""iLQR finds how a leg on a vertical rail jumps, with A and B of the simulator's own step from `ts.linearize_step`.

It is only told the pose at the top, with the body at 0.7 m on a leg of 0.42 m, and has to find the push against the
ground and the moment to leave it. Its first guess barely hops. From one that never leaves the ground it would end on
tiptoe, since no small change of that raises the body.
"""

import ilqr
import numpy as np

import torsor as ts

DT, STEPS = 0.01, 40
LINK, FOOT, MASS = 0.2, 0.02, 2.0  # m, m, kg
CROUCH = np.array([2 * LINK * np.cos(1.0) + FOOT, 1.0, -2.0])  # the height of the body, the hip and the knee
TARGET = np.array([0.7, 0.6, -1.2, 0, 0, 0])  # and their rates
MOTORS = np.array([[0.0, 1, 0], [0, 0, 1]])  # nothing drives the rail


def leg():
    b = ts.ModelBuilder()
    rod = {"mass": 0.15, "com": (0, 0, -LINK / 2), "inertia": (5e-4, 5e-4, 1e-5)}
    b.add_link("body", mass=MASS, inertia=0.01)
    b.add_link("thigh", **rod)
    b.add_link("shin", **rod, shapes=[ts.Sphere(FOOT, xyz=(0, 0, -LINK))])
    b.add_joint("rail", "prismatic", "world", "body", axis=(0, 0, 1))
    b.add_joint("hip", "continuous", "body", "thigh", axis=(0, 1, 0), armature=0.01)
    b.add_joint("knee", "continuous", "thigh", "shin", axis=(0, 1, 0), xyz=(0, 0, -LINK), armature=0.01)
    return b.build()


MODEL = leg()
SCENE = ts.Scene(
    dt=DT,
    body=[{"name": "ground", "shape": "plane", "friction": 1}],
    robot=[{"name": "leg", "model": MODEL, "q": CROUCH, "friction": 1}],
)


def step(x, torques):
    out = ts.rollout(SCENE, [torques @ MOTORS], q=x[:3], v=x[3:])
    return np.append(out.q, out.v)


def linearize(x, torques):
    A, B = ts.linearize_step(SCENE, x[:, :3], x[:, 3:], torques @ MOTORS)
    return A, B @ MOTORS.T


def small_hop(k, x):
    """The joints are pulled to their last pose, and for a moment the knee bears the weight as well."""
    bearing = np.array([0, MODEL.mass * 9.81 * LINK * np.sin(CROUCH[1])])
    return 12 * (TARGET[1:3] - x[1:3]) - 0.3 * x[4:] + bearing * (k < 12)


def main():
    """Gives the body's last height, and the foot's, in one unbroken run of the torques that it found."""
    problem = ilqr.Problem(
        start=np.append(CROUCH, np.zeros(3)),
        step=step,
        linearize=linearize,
        state_cost=ts.compile(lambda x: np.sum([100, 3, 3, 1, 0.01, 0.01] * (x - TARGET) ** 2), x=6),
        weights=np.append(np.zeros(STEPS), 1),
        effort_weight=1e-4,
    )
    _, torques, _ = ilqr.solve(problem, small_hop, tolerance=1e-2)

    run = ts.rollout(SCENE, torques @ MOTORS, contact_forces="leg/shin")
    push = run.contact_forces["leg/shin"][:, 2]
    body, foot = run.q[-1, 0], (ts.frame_pose(MODEL, run.q[-1], "shin") @ [0, 0, -LINK, 1])[2] - FOOT
    print(f"it pushes with up to {push.max():.0f} N, and leaves the ground after {run.time[push > 0][-1]:.2f} s")
    print(f"the body ends at {body:.3f} m, with the foot {foot:.3f} m above the ground")
    return body, foot


if __name__ == "__main__":
    main()
