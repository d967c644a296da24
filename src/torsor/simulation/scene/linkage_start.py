"""Where a linkage from MJCF starts, if its file puts it outside its joints' limits.

Any other joint is moved into its range by the step. A linkage may find no way there that does not first take one of its
joints further out, as Cassie's feet do from the singular pose in which they are drawn. Rigid limits allow no such way.
"""

import numpy as np

from torsor.core.arrays import Array
from torsor.core.errors import TorsorError, listing, warn
from torsor.model import Model

_SLIGHTLY_OUTSIDE = 0.01  # rad or m, which the step can mend


def linkage_start(model: Model, q: Array) -> Array:
    """q, or the nearest closed configuration to it with those joints at their limits."""
    if not (model._description.closures.loops and model._description.contact_rules):
        return q
    if not (outside := _joints_outside(model, q)):
        return q
    from torsor.dynamics.closing import close_loops  # which few scenes need

    limited, places = q.copy(), [model.q_index(joint).start for joint in outside]
    limited[places] = np.clip(q, model.lower_limits, model.upper_limits)[places]
    try:
        closed = close_loops(model, limited)
    except TorsorError:
        return q
    if _excess(model, closed)[places].max() >= _excess(model, q)[places].max():
        return q
    warn(
        f"the joints {listing(outside)} are in closed loops and outside their limits, so they start at those limits; "
        "give a keyframe or a q that is within them"
    )
    return closed


def _excess(model: Model, q: Array) -> Array:
    return np.abs(q - np.clip(q, model.lower_limits, model.upper_limits))


def _joints_outside(model: Model, q: Array) -> list[str]:
    """Of those in a rigid loop."""
    from torsor.dynamics.equalities import FramePair, equalities_of, held_bodies

    tree, excess = model._numeric_tree, _excess(model, q)
    loops = [pair for pair in equalities_of(model, tree) if isinstance(pair, FramePair) and pair.softness is None]
    held = {tree.bodies[body].q_index for body in held_bodies(tree, loops, q.tolist())}
    places = {joint: model.q_index(joint).start for joint in model.joint_names}
    return [joint for joint, place in places.items() if place in held and excess[place] > _SLIGHTLY_OUTSIDE]
