"""The iterative linear quadratic regulator, for a state x whose entries add and subtract as plain numbers."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

import torsor as ts


class Problem(NamedTuple):
    """Minimise the sum of weights[k] state_cost(x[k]) + effort_weight ‖u[k]‖², with one more state than controls."""

    start: np.ndarray
    step: Callable  # x and u, to the next x
    linearize: Callable  # a row of each for every step, to their A and B
    state_cost: ts.Compiled
    weights: np.ndarray
    effort_weight: float


def roll_out(problem, policy):
    """The states, controls and cost of following policy(k, x)."""
    x, u = [problem.start], []
    for k in range(len(problem.weights) - 1):
        u.append(policy(k, x[k]))
        x.append(problem.step(x[k], u[k]))
    x, u = np.array(x), np.array(u)
    return x, u, problem.weights @ problem.state_cost(x) + problem.effort_weight * np.sum(u * u)


def backward_pass(problem, x, u):
    """For each step, the change of controls and the feedback gains that minimise the quadratic model of the cost."""
    (A, B), gradient = problem.linearize(x[:-1], u), problem.state_cost.jacobian()
    slopes, curvatures = problem.weights[:, None] * gradient(x), problem.weights[:, None, None] * gradient.jacobian()(x)
    slope, curvature, changes, gains = slopes[-1], curvatures[-1], np.zeros(u.shape), np.zeros((*u.shape, x.shape[1]))
    for k in reversed(range(len(u))):
        Q_u = 2 * problem.effort_weight * u[k] + B[k].T @ slope
        Q_uu = 2 * problem.effort_weight * np.eye(u.shape[1]) + B[k].T @ curvature @ B[k]
        Q_ux = B[k].T @ curvature @ A[k]
        changes[k], gains[k] = -np.linalg.solve(Q_uu, Q_u), -np.linalg.solve(Q_uu, Q_ux)
        slope = slopes[k] + A[k].T @ slope + Q_ux.T @ changes[k]
        curvature = curvatures[k] + A[k].T @ curvature @ A[k] + Q_ux.T @ gains[k]
        curvature = (curvature + curvature.T) / 2
    return changes, gains


def improve(problem, x, u, cost):
    """The longest step along the backward pass that lowers the cost, or the same path if none does."""
    changes, gains = backward_pass(problem, x, u)
    for size in 0.5 ** np.arange(12):
        try:
            trial = roll_out(problem, lambda k, state, size=size: u[k] + size * changes[k] + gains[k] @ (state - x[k]))
        except ts.TorsorError:  # so long a step that the motion overflowed
            continue
        if trial[2] < cost:
            return trial
    return x, u, cost


def solve(problem, policy, tolerance=1e-7):
    """From a first policy(k, x), until the cost falls by less than this share. Gives the states, controls and cost."""
    x, u, cost = roll_out(problem, policy)
    for _ in range(200):
        before, (x, u, cost) = cost, improve(problem, x, u, cost)
        if before - cost < tolerance * cost:
            break
    return x, u, cost
