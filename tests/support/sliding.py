"""A flat body sliding on a level floor, with its load shared as by equal stiff springs: a reference for the solver."""

import numpy as np
from scipy.integrate import solve_ivp

from tests.support.contact_table.trial import MU, G


def sliding_on_springs(corners, height, mass, moment, start, times, force=(0, 0), torque=0.0):
    """Rows of (x, y, heading) and their rates. `corners` are (x, y) in the body, `height` below its centre of mass.

    Equal springs under a rigid face bear loads N = a + b x + c y. They carry the weight, and their moment balances that
    of their own friction, which acts `height` below the centre of mass. No corner may lift, and none may stop.
    """

    def rate(_, state):
        cos, sin = np.cos(state[2]), np.sin(state[2])
        levers = np.asarray(corners) @ np.array([[cos, sin], [-sin, cos]])
        slips = state[3:5] + state[5] * levers[:, ::-1] * [-1, 1]
        drag = -MU * slips / np.linalg.norm(slips, axis=1, keepdims=True)  # for each unit of load
        shapes = np.column_stack([np.ones(len(levers)), levers])
        balance = np.vstack([np.ones(len(levers)), (levers + height * drag).T])
        loads = shapes @ np.linalg.solve(balance @ shapes, [mass * G, 0, 0])
        assert loads.min() > 0
        turning = loads @ (levers[:, 0] * drag[:, 1] - levers[:, 1] * drag[:, 0])
        return [*state[3:], *(loads @ drag + force) / mass, (turning + torque) / moment]

    return solve_ivp(rate, (times[0], times[-1]), start, t_eval=times, rtol=1e-9, atol=1e-12).y.T
