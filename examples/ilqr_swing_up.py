"""iLQR swings up a cart-pole, with A and B from `ts.linearize` and the cost's derivatives from `ts.compile`."""

import ilqr
import numpy as np
from cart_pole import cart_pole

import torsor as ts

DT, STEPS = 0.02, 150
EFFORT_WEIGHT, END_WEIGHT = 0.01, 300.0
UPRIGHT = np.array([0, np.pi, 0, 0])
MOTOR = np.array([1.0, 0.0])  # only the cart is driven
MODEL = cart_pole()


def advance(x, force):
    v = x[2:] + DT * ts.forward_dynamics(MODEL, x[:2], x[2:], MOTOR * force)
    return np.concatenate([ts.integrate(MODEL, x[:2], v * DT), v])


def linearize(x, forces):
    A, B = ts.linearize(MODEL, x[:, :2], x[:, 2:], forces * MOTOR, DT)
    return A, B @ MOTOR[:, None]


def main():
    """Gives the last state."""
    problem = ilqr.Problem(
        start=np.zeros(4),  # at rest, hanging down
        step=ts.compile(advance, x=4, force=1),
        linearize=linearize,
        state_cost=ts.compile(lambda x: np.sum([1, 1, 0.1, 0.1] * (x - UPRIGHT) ** 2), x=4),
        weights=np.append(np.ones(STEPS), END_WEIGHT),
        effort_weight=EFFORT_WEIGHT,
    )
    x, u, cost = ilqr.solve(problem, lambda k, state: np.zeros(1))
    print(f"cost {cost:.1f}, peak force {np.abs(u).max():.1f} N; the pole ends at {np.degrees(x[-1, 1]):.2f} degrees")
    return x[-1]


if __name__ == "__main__":
    main()
