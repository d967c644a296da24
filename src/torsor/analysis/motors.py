"""Motor sizing: what a motion asks of each joint's drive."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from torsor.analysis.rates import LoggedMotion, Rates, sampled_motion
from torsor.analysis.screening import RowNames
from torsor.core.arrays import Array
from torsor.dynamics.functions import inverse_dynamics, joint_friction
from torsor.model import Model


@dataclass(frozen=True)
class MotorLoad:
    """The load on one joint, on the joint's side of any gear. Peaks are magnitudes, and a missing limit is infinite.

    For a prismatic joint, torques are forces in N and speeds are in m/s.
    """

    peak_torque: float
    peak_torque_time: float
    rms_torque: float
    peak_speed: float
    peak_power: float
    effort_limit: float
    velocity_limit: float

    @property
    def within_limits(self) -> bool:
        return self.peak_torque <= self.effort_limit and self.peak_speed <= self.velocity_limit


@dataclass(frozen=True, eq=False)
class MotorSizing:
    """A motion's velocities, accelerations and torques, each (samples, nv), and the load on each joint by name.

    `set_aside` gives the reason for each row whose time or values were not believed.
    """

    time: Array
    v: Array
    a: Array
    tau: Array
    joints: dict[str, MotorLoad]
    set_aside: dict[int, str] = field(default_factory=dict)


def size_motors(
    model: Model,
    time: ArrayLike,
    q: ArrayLike,
    v: Rates = None,
    a: Rates = None,
    *,
    noise: float | None = None,
    keep_rows: bool = False,
) -> MotorSizing:
    """The torques τ = M a + V + G + friction along a motion, and each joint's peak and RMS load.

    `q` has a row for each time. `v` and `a` are arrays like it, or columns by joint name. What they
    leave out comes from `differentiate`; `noise` is the standard deviation of q's errors, estimated unless given.
    Angles may wrap. Rows with a wrong time or value are set aside with a warning, unless `keep_rows`.
    The RMS torque is weighted by time, so uneven samples do not bias it. Only joints with one coordinate get a load.
    """
    return motor_sizing(model, sampled_motion(model, time, q, v, a, noise, keep_rows, RowNames()))


def motor_sizing(model: Model, motion: LoggedMotion) -> MotorSizing:
    t, positions, velocities, accelerations = motion.time, motion.q, motion.v, motion.a
    tau = inverse_dynamics(model, positions, velocities, accelerations)
    tau += joint_friction(model, velocities)
    joints = {}
    for name in model.joint_names:
        index = model.v_index(name)
        if index.stop - index.start == 1:
            k = index.start
            joints[name] = _load(t, tau[:, k], velocities[:, k], model.effort_limits[k], model.velocity_limits[k])
    return MotorSizing(t, velocities, accelerations, tau, joints, motion.findings.report())


def _load(time: Array, tau: Array, v: Array, effort_limit: float, velocity_limit: float) -> MotorLoad:
    peak = np.argmax(np.abs(tau))
    scale = abs(tau[peak]) or 1.0  # so that no square overflows
    mean_square = np.trapezoid((tau / scale) ** 2, time) / (time[-1] - time[0]) if len(time) > 1 else 1.0
    return MotorLoad(
        peak_torque=float(abs(tau[peak])),
        peak_torque_time=float(time[peak]),
        rms_torque=float(abs(tau[peak]) * np.sqrt(mean_square)),
        peak_speed=float(np.abs(v).max()),
        peak_power=float(np.abs(tau * v).max()),
        effort_limit=float(effort_limit),
        velocity_limit=float(velocity_limit),
    )
