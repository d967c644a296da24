"""The length of a spatial tendon's path, and where it pulls, over any scalar."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from torsor.compiler.scalar import Scalar
from torsor.model.tendons import Path, Pulley, Site, Wrap
from torsor.model.wrapping import Stretch, round_cylinder, round_sphere, straight
from torsor.spatial.plucker import Transform
from torsor.spatial.vectors import Vec3

Between = Callable[[Site | Wrap, Site | Wrap], Transform]  # from the first one's frame to the second's


class Pull(NamedTuple):
    """The path lengthens at `direction` · the velocity of `site` relative to `base`, in the axes of `base`."""

    site: Site
    base: Site | Wrap
    direction: Vec3


def path_length(path: Path, between: Between) -> tuple[Scalar, list[Pull]]:
    total, pulls = 0, []
    for a, wrap, b, share in stretches(path):
        if wrap is None:
            stretch = straight(between(a, a).r, between(a, b).r)
        else:
            stretch = _wrapped(a, wrap, b, between)
            pulls.append(Pull(a, wrap, stretch.at_a * share))
        pulls.append(Pull(b, wrap or a, stretch.at_b * share))
        total = total + stretch.length * share
    return total, pulls


def stretches(path: Path) -> Iterator[tuple[Site, Wrap | None, Site, Scalar]]:
    """From each site to the next, with the share of its length that counts."""
    last: Site | None = None
    wrap: Wrap | None = None
    share: Scalar = 1
    for part in path:
        if isinstance(part, Pulley):
            last, share = None, 1 / part.divisor
        elif isinstance(part, Wrap):
            wrap = part
        else:
            if last is not None:
                yield last, wrap, part, share
            last, wrap = part, None


def _wrapped(a: Site, wrap: Wrap, b: Site, between: Between) -> Stretch:
    side = None if wrap.side is None else between(wrap, wrap.side).r
    round_it = round_sphere if wrap.shape == "sphere" else round_cylinder
    return round_it(between(wrap, a).r, between(wrap, b).r, side, wrap.radius)
