"""Gradient descent finds a block's friction from a noisy recording of its slide, with `ts.rollout_gradient`."""

import numpy as np

import torsor as ts

TRUE_FRICTION, NOISE = 0.37, 0.002  # the noise is in m
FIRST_GUESS = 0.1  # from below: a block that sticks at once would say nothing about its friction
BLOCK = {"name": "block", "shape": "box", "size": (0.2, 0.12, 0.06), "mass": 0.8, "position": (0, 0, 0.03)}
THROW = {"velocity": (2.0, 0.5, 0), "angular_velocity": (0, 0, 5)}
SCENE = ts.Scene(dt=0.004, duration=0.8, body=[{"name": "table", "shape": "plane"}, BLOCK | THROW])


def main():
    """Gives the friction that it found."""
    path = ts.rollout(SCENE, friction=TRUE_FRICTION).q[:, :2]
    recording = path + NOISE * np.random.default_rng(0).normal(size=path.shape)
    miss = ts.compile(lambda q, v, controls, seen: np.sum((q[:2] - seen) ** 2) / len(path), 7, 6, 0, seen=2)

    def gradient_at(friction):
        return ts.rollout_gradient(SCENE, None, miss, friction=friction, cost_inputs={"seen": recording})

    friction, g, rate = FIRST_GUESS, gradient_at(FIRST_GUESS), 0.1
    for count in range(40):
        print(f"{count:2}: friction {friction:.4f}, root mean square error {1000 * np.sqrt(g.cost):.1f} mm")
        if abs(rate * g.friction) < 1e-5:
            break
        trial = gradient_at(guess := max(friction - rate * g.friction, 0))
        friction, g, rate = (guess, trial, rate * 1.5) if trial.cost < g.cost else (friction, g, rate / 4)
    return friction


if __name__ == "__main__":
    main()
