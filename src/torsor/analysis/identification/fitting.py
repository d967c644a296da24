"""From a log of motion and torques to a fitted model."""

import dataclasses
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from torsor.analysis.blas import one_blas_thread
from torsor.analysis.identification.base import BaseParameters, generic_states, regrouped
from torsor.analysis.identification.evidence import Evidence
from torsor.analysis.identification.physical import physical_values
from torsor.analysis.identification.unknowns import Unknowns
from torsor.analysis.rates import LoggedMotion, Rates, sampled_motion
from torsor.analysis.screening import RowNames, Signal
from torsor.analysis.smoothing import WIDEST_RANGE, Indices
from torsor.core.arrays import Array, as_item
from torsor.core.errors import TorsorError, listing, warn
from torsor.core.files import PathLike
from torsor.dynamics.binding import checked_model
from torsor.dynamics.functions import inverse_dynamics, joint_friction
from torsor.formats.trajectory import FEWEST_SCREENED
from torsor.formats.urdf.updating import write_updated
from torsor.model import Model

ENTRIES_AT_ONCE = 1 << 21  # of the regressor
STILL = 1e-3  # rad or m: a joint whose range is smaller does not move
MISFIT = 2.0  # an error this many times the noise is not noise
NOTICEABLE = 1e-3  # of the torques' RMS: a smaller error is not worth a warning


@dataclass(frozen=True, eq=False)
class Identification:
    """A fitted model, and how far to trust it.

    `values` holds what was fitted, and `uncertainty` its standard error, both by name. That is infinite for a value
    which the log cannot tell from others; `base` has the combinations of them that torques depend on, of which the log
    fixes `excited`. `noise` and the RMS errors of the torques are by entry of v, and `residual` is the measured
    torque less the fitted one in each row of the log. `set_aside` gives the reason for each row whose time or values
    were not believed.
    """

    model: Model
    values: dict[str, float]
    uncertainty: dict[str, float]
    base: BaseParameters
    base_uncertainty: Array
    excited: int
    noise: Array
    error_before: Array
    error_after: Array
    residual: Array
    set_aside: dict[int, str] = field(default_factory=dict)

    def save_urdf(
        self,
        path: PathLike,
        *,
        source: PathLike,
        package_dirs: Iterable[PathLike] | PathLike = (),
        xacro: bool | Mapping[str, object] | None = None,
    ) -> None:
        """Write a copy of `source`, the robot's own file, in which only the fitted numbers differ.

        Of xacro, the copy is the expanded URDF; give `package_dirs` and `xacro` as they were given to `load`.
        """
        write_updated(path, self.model, source, package_dirs, xacro)


class _Log(NamedTuple):
    q: Array
    v: Array
    a: Array
    tau: Array


def identify(
    model: Model,
    time: ArrayLike,
    q: ArrayLike,
    tau: ArrayLike,
    *,
    v: Rates = None,
    a: Rates = None,
    links: Iterable[str] | None = None,
    friction: bool = True,
    rotors: bool = True,
    noise: float | None = None,
    keep_rows: bool = False,
) -> Identification:
    """Fit inertias, friction and rotor inertia to measured torques, keeping every link physically possible.

    `q` and `tau` have a row for each time; `v`, `a`, `noise` and `keep_rows` are as in `size_motors`. `links` names
    the only links to fit, such as the frame that holds a payload. `friction=False` and `rotors=False` keep those as
    they are. What the motion does not show stays near the model's own values, with a warning.
    """
    unknowns = Unknowns(checked_model(model), links, friction, rotors)
    return fit_motion(unknowns, sampled_motion(model, time, q, v, a, noise, keep_rows, RowNames()), tau, keep_rows)


def fit_motion(unknowns: Unknowns, motion: LoggedMotion, tau: ArrayLike, keep_rows: bool) -> Identification:
    with one_blas_thread():  # as a decorator, it would be blamed for the warnings
        return _fit(unknowns, motion, tau, keep_rows)


def _fit(unknowns: Unknowns, motion: LoggedMotion, tau: ArrayLike, keep_rows: bool) -> Identification:
    model = unknowns.model
    whole = _checked_log(model, motion, tau)
    unexplained = whole.tau - inverse_dynamics(model, whole.q, whole.v, whole.a) - joint_friction(model, whole.v)
    rows = motion.believed if keep_rows else _without_wrong_torques(model, motion, whole.tau, unexplained)
    set_aside = motion.findings.report()
    log = whole if len(rows) == len(whole.q) else _Log(*(values[rows] for values in whole))
    before = unexplained[rows]
    generic = unknowns.regressor(*generic_states(model, len(unknowns.names)))
    base = regrouped(generic, unknowns.names, unknowns.values)
    if not base.names:
        raise TorsorError(f"no torque depends on {listing(unknowns.links)}; fit other links")
    size = float(_rms(log.tau.ravel()))
    evidence = Evidence(_pieces(unknowns, base, log, before), generic[..., base.columns], size)
    values = physical_values(unknowns, evidence.A @ base.matrix, evidence.b, _typical_drives(unknowns, generic, log))
    change = base.matrix @ (values - unknowns.values)
    residual = np.concatenate([rest - Y @ change for Y, rest in _pieces(unknowns, base, whole, unexplained)])
    after = residual[rows]
    base_uncertainty = evidence.uncertainty(after)
    fit = Identification(
        unknowns.model_with(values),
        dict(zip(unknowns.names, values.tolist(), strict=True)),
        dict.fromkeys(unknowns.names, np.inf) | _separate(base, base_uncertainty),
        dataclasses.replace(base, values=base.matrix @ values),
        base_uncertainty,
        evidence.excited,
        evidence.noise,
        _rms(before),
        _rms(after),
        residual,
        set_aside,
    )
    _warn_if_unexcited(fit, log)
    _warn_if_misfit(fit, size)
    return fit


def _without_wrong_torques(model: Model, motion: LoggedMotion, tau: Array, unexplained: Array) -> Indices:
    """The believed rows, less those in which a torque has an outlier that the motion does not explain."""
    rows, wrong = motion.believed, []
    for k, label in enumerate(model._labels("v") if len(rows) >= FEWEST_SCREENED else []):
        outliers = Signal(motion.time[rows], tau[rows, k], even=False).outliers()
        if len(outliers):
            outliers = np.intersect1d(outliers, Signal(motion.time[rows], unexplained[rows, k], even=False).outliers())
            motion.findings.add(rows[outliers], f"an outlier in the torque of {label!r}")
            wrong.append(outliers)
    return np.delete(rows, np.concatenate(wrong)) if wrong else rows


def _checked_log(model: Model, motion: LoggedMotion, tau: ArrayLike) -> _Log:
    torques = as_item("tau", tau, (len(motion.time), model.nv))
    log = _Log(motion.q, motion.v, motion.a, torques)
    if np.ptp(motion.q, axis=0).max() < STILL:
        raise TorsorError("no joint moves, so the motion excites too little to fit; move each joint back and forth")
    if max(np.abs(values).max() for values in log) > WIDEST_RANGE:
        raise TorsorError(f"q, v, a and tau must be within ±{WIDEST_RANGE:g}; check their units")
    if np.abs(torques).max() < 1 / WIDEST_RANGE:
        raise TorsorError("every torque is zero, which gives the masses no scale; check that torques were recorded")
    return log


def _pieces(unknowns: Unknowns, base: BaseParameters, log: _Log, unexplained: Array) -> Iterator[tuple[Array, Array]]:
    count = max(len(base.names), ENTRIES_AT_ONCE // (unknowns.model.nv * len(unknowns.names)))
    for first in range(0, len(log.q), count):
        rows = slice(first, first + count)
        yield unknowns.regressor(log.q[rows], log.v[rows], log.a[rows])[..., base.columns], unexplained[rows]


def _typical_drives(unknowns: Unknowns, generic: Array, log: _Log) -> Array:
    """For each drive, the value that would give all of its joint's torque in a generic motion."""
    joints = [unknowns.model.v_index(drive.joint).start for drive in unknowns.drives]
    columns = np.arange(len(unknowns.names) - len(joints), len(unknowns.names))
    torques = _rms(log.tau)
    return np.asarray(np.maximum(torques, NOTICEABLE * torques.max())[joints] / _rms(generic[:, joints, columns]))


def _separate(base: BaseParameters, uncertainty: Array) -> dict[str, float]:
    """The uncertainty of the parameters that are base parameters by themselves."""
    alone = np.flatnonzero(np.count_nonzero(base.matrix, axis=1) == 1)
    return {base.names[k]: float(uncertainty[k]) for k in alone}


def _warn_if_unexcited(fit: Identification, log: _Log) -> None:
    if fit.excited == len(fit.base.names):
        return
    model, advice = fit.model, "move the joints back and forth, independently, further and at changing speeds"
    if still := [joint for joint in model.joint_names if np.ptp(log.q[:, model.q_index(joint)], axis=0).max() < STILL]:
        advice = f"move or lock {listing(still)}, which stood still"
    warn(
        f"the motion excites too little: it fixes {fit.excited} of the {len(fit.base.names)} base parameters, and the "
        f"rest lean on the model's own values, so other motions may be predicted badly; {advice}"
    )


def _warn_if_misfit(fit: Identification, size: float) -> None:
    wrong = fit.error_after > np.maximum(MISFIT * fit.noise, NOTICEABLE * size)
    if labels := [label for label, is_wrong in zip(fit.model._labels("v"), wrong, strict=True) if is_wrong]:
        warn(
            f"no physical robot was found that gives the torques of {listing(labels)} to within their noise; check "
            "their signs and units, the joints' zeros, the direction of gravity, and the links that were not fitted"
        )


def _rms(values: Array) -> Array:
    return np.asarray(np.sqrt(np.mean(values**2, axis=0)))
