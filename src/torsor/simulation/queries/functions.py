"""Collision checks, distances and rays on arrays. q is laid out as a `Simulation`'s, and takes leading batch axes."""

from __future__ import annotations

import functools
import math
import weakref
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from torsor.core.arrays import Array, as_finite, as_real, broadcast_batches
from torsor.core.errors import TorsorError
from torsor.core.limits import require_memory
from torsor.simulation.queries.caster import FEW_RAYS, Caster
from torsor.simulation.queries.start import without_start_overlaps
from torsor.simulation.queries.surveyor import Surveyor
from torsor.simulation.scene import Scene
from torsor.simulation.states import quaternion_places, state_sizes, with_unit_quaternions

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

_KEPT_CASTERS = 16  # for a scene: one for each `ignore`
_LARGE_RESULT = 1 << 24  # rays, from which the machine's memory is asked for


@dataclass(frozen=True, eq=False)
class Clearance:
    """The nearest two shapes that could collide. Without any, the distance is infinite and the points are NaN."""

    distance: Array  # negative in an overlap: minus the depth of the deepest
    a: Any  # the name of a body, or ROBOT/LINK; an array of names for a batch
    b: Any
    point_a: Array  # on a's surface, in the world
    point_b: Array
    normal: Array  # from b to a, so that point_a = point_b + distance normal


@dataclass(frozen=True, eq=False)
class RayHits:
    distance: Array  # in metres; infinite for a miss, and zero from inside a shape
    normal: Array  # out of the surface, in world axes; zero for a miss, and against the ray from inside a shape


class _Prepared:
    """What the queries keep of a scene. Each part is made when it is first needed."""

    def __init__(self, scene: Scene) -> None:
        self._setup = scene._setup
        self._nq = state_sizes(self._setup)[0]
        self._quaternions = quaternion_places(self._setup)
        self._first_of_quaternions = self._quaternions.reshape(-1, 4)[:, 0].tolist()
        self.caster: Callable[[frozenset[str]], Caster]
        self.caster = functools.lru_cache(_KEPT_CASTERS)(functools.partial(Caster, self._setup))

    @functools.cached_property
    def surveyor(self) -> Surveyor:
        return Surveyor(without_start_overlaps(self._setup))

    def is_one_state(self, q: Array) -> bool:
        """Whether it is one finite q, with quaternions of about unit length."""
        if q.shape != (self._nq,) or q.dtype != np.float64 or not math.isfinite(sum(entries := q.tolist())):
            return False
        return all(0.5 < math.hypot(*entries[first : first + 4]) < 2 for first in self._first_of_quaternions)

    def positions(self, q: ArrayLike) -> Array:
        """With unit quaternions."""
        checked = as_finite("q", q, (self._nq,))
        return with_unit_quaternions(self._setup, checked, self._quaternions) if self._quaternions.size else checked


_prepared: weakref.WeakKeyDictionary[Scene, _Prepared] = weakref.WeakKeyDictionary()


def _prepare(scene: Scene) -> _Prepared:
    if not isinstance(scene, Scene):
        raise TorsorError(f"scene must come from torsor.Scene or torsor.load_scene, got {type(scene).__name__}")
    return _prepared.get(scene) or _prepared.setdefault(scene, _Prepared(scene))


def _rows(array: Array, batch: tuple[int, ...], item_axes: int) -> Array:
    """With one axis in place of its batch axes, which are first broadcast."""
    item = array.shape[array.ndim - item_axes :]
    whole = array if array.shape == batch + item else np.broadcast_to(array, batch + item)
    return whole.reshape(math.prod(batch), *item)


def in_collision(scene: Scene, q: ArrayLike) -> Any:
    """Whether any two shapes that could collide overlap: a bool, or an array of them with q's batch axes."""
    prepared = _prepare(scene)
    positions = prepared.positions(q)
    batch = positions.shape[:-1]
    overlaps = prepared.surveyor.nearest(_rows(positions, batch, 1), any_overlap=True)["gap"] < 0
    return overlaps.reshape(batch) if batch else bool(overlaps[0])


def clearance(scene: Scene, q: ArrayLike) -> Clearance:
    """The least distance between two shapes that could collide, and where it is."""
    prepared = _prepare(scene)
    positions = prepared.positions(q)
    batch, surveyor = positions.shape[:-1], prepared.surveyor
    found = surveyor.nearest(_rows(positions, batch, 1)).reshape(batch)
    gap, normal = found["gap"].copy(), found["normal"].copy()
    half = normal * np.where(np.isfinite(gap), gap / 2, np.nan)[..., None]
    a, b = (surveyor.names[found[side]] if batch else str(surveyor.names[found[side]]) for side in "ab")
    return Clearance(gap[()], a, b, found["position"] + half, found["position"] - half, normal)


def cast_rays(
    scene: Scene, q: ArrayLike, origins: ArrayLike, directions: ArrayLike, ignore: Iterable[str] | str = ()
) -> RayHits:
    """Where rays first meet the scene's shapes.

    Args:
        scene: every shape of it is seen, whatever it collides with.
        q: of shape (..., nq).
        origins: in the world, of shape (..., rays, 3). One vector serves all rays.
        directions: likewise, of any length but zero.
        ignore: the bodies, robots and links (ROBOT/LINK) that the rays pass through.
    """
    prepared = _prepare(scene)
    given = {"origins": as_real("origins", origins, (3,)), "directions": as_real("directions", directions, (3,))}
    ignored = _names(ignore)
    if hits := _cast_few(prepared, q, given["origins"], given["directions"], ignored):
        return hits
    positions = prepared.positions(q)
    shape = broadcast_batches({name: vectors.shape[:-1] for name, vectors in given.items()})
    batch, rays = broadcast_batches({"q": positions.shape[:-1], "the rays": shape[:-1]}), math.prod(shape[-1:])
    if (count := math.prod(batch) * rays) > _LARGE_RESULT:
        require_memory(f"the hits of {count:,} rays", 32 * count, "cast fewer at a time")
    starts, ways = (_by_row_and_ray(vectors, batch) for vectors in given.values())
    distance, normal = prepared.caster(ignored).cast(_rows(positions, batch, 1), starts, ways, rays)
    if count and np.isnan(distance.max()):
        _refuse_rays(given)
    return RayHits(distance.reshape(batch + shape[-1:])[()], normal.reshape(*batch, *shape[-1:], 3))


def _cast_few(
    prepared: _Prepared, q: ArrayLike, origins: Array, directions: Array, ignored: frozenset[str]
) -> RayHits | None:
    """The short way for one scan. It leaves anything else, and every fault, to the long one."""
    shape = origins.shape if origins.ndim > 1 else directions.shape
    if len(shape) != 2 or not 0 < shape[0] <= FEW_RAYS or directions.shape not in (shape, (3,)):
        return None
    if not (type(q) is np.ndarray and prepared.is_one_state(q)):
        return None
    caster = prepared.caster(ignored)
    distance, normal = caster.cast_few(
        prepared.positions(q) if caster.sees_moving else q, origins, directions, shape[0]
    )
    return None if math.isnan(distance.item(distance.argmax())) else RayHits(distance, normal)


def _by_row_and_ray(vectors: Array, batch: tuple[int, ...]) -> Array:
    vectors = np.atleast_2d(vectors).astype(np.float64, copy=False)
    return vectors[None] if vectors.ndim == 2 else _rows(vectors, batch, 2)


def _names(ignore: Any) -> frozenset[str]:
    if isinstance(ignore, str):
        return frozenset((ignore,))
    names = list(ignore) if isinstance(ignore, Iterable) else [ignore]
    if not all(isinstance(name, str) for name in names):
        raise TorsorError(f"ignore must be a list of the names of bodies, robots or links, got {ignore!r}")
    return frozenset(names)


def _refuse_rays(given: dict[str, Array]) -> None:
    """The compiled code has found a fault, and this words it."""
    for name, vectors in given.items():
        as_finite(name, vectors, (3,))
    sizes = np.abs(given["directions"]).max(axis=-1)
    if sizes.min() == 0:
        place = f"[{', '.join(map(str, np.argwhere(sizes == 0)[0]))}]" if sizes.ndim else ""
        raise TorsorError(f"directions{place} is zero; give a direction, such as [0, 0, -1]")
    raise TorsorError("a ray is out of range: the length of a direction must be between 1e-100 and 1e150")
