"""The immutable model that every function takes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, NoReturn

import numpy as np

from torsor.compiler.kernel import Kernel
from torsor.compiler.scalar import Scalar
from torsor.core.arrays import Array
from torsor.core.errors import ModelError, TorsorError, UnknownNameError, unknown_name
from torsor.model import values
from torsor.model.actuators import Actuator
from torsor.model.assembly import Slices, assemble, number_coordinates
from torsor.model.inertias import rigid_body
from torsor.model.locking import locked
from torsor.model.parts import Description, Joint, Link, Rotor, as_array, in_floats
from torsor.model.tendons import Tendon
from torsor.model.tree import Tree
from torsor.spatial.joints import Revolute, Spherical

# rad or m. Exporters write 1e16, or the largest float, for a limit that does not exist.
_FARTHEST_LIMIT = 1e15


class Model:
    """A robot, from `torsor.load` or a `ModelBuilder`. It never changes: the `with_…` methods return another."""

    _description: Description
    _tree: Tree
    _slices: dict[str, Slices]
    _kernels: dict[object, Kernel]  # this model's compiled functions; the layers above fill it

    def __init__(self, description: Description) -> None:
        slices, _, _ = number_coordinates(description)
        for name, value in (("_description", description), ("_tree", assemble(description)), ("_slices", slices)):
            object.__setattr__(self, name, value)
        object.__setattr__(self, "_kernels", {})

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("a model never changes; its with_… methods return a changed copy")

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError("a model never changes")

    def __reduce__(self) -> tuple[type[Model], tuple[Description]]:
        return Model, (self._description,)

    def __repr__(self) -> str:
        return f"<Model {self.name!r}: nq={self.nq}, nv={self.nv}, {len(self.frame_names)} links>"

    @cached_property
    def _fingerprint(self) -> str:
        """Equal for two models exactly if their compiled code is."""
        return self._tree.fingerprint()

    @cached_property
    def _symbols(self) -> list[str]:
        """The names of the SymPy symbols among the model's numbers."""
        return sorted({str(symbol) for value in self._sympy_values for symbol in value.free_symbols})

    @cached_property
    def _sympy_values(self) -> list[Scalar]:
        return self._tree.sympy_values()

    @cached_property
    def _numeric_tree(self) -> Tree:
        """The tree of a model without symbols, as compiled code needs it. `_tree` keeps constants such as π/4 exact."""
        return assemble(in_floats(self._description)) if self._sympy_values else self._tree

    @cached_property
    def _factor_entries(self) -> int:
        """The entries below the diagonal of M's factor that the tree does not make zero."""
        tree = self._tree
        sizes = [0 if body.follows else len(body.mobility.S) for body in tree.bodies]
        above = (sum(sizes[k] for k in tree.ancestors(index)[1:]) for index in range(len(sizes)))
        return sum(size * others + size * (size - 1) // 2 for size, others in zip(sizes, above, strict=True))

    @cached_property
    def _unwelded_tree(self) -> Tree:
        """The same with a body for every link, as the loads on fixed joints need."""
        return assemble(in_floats(self._description), welded=False)

    @property
    def name(self) -> str:
        return self._description.name

    @property
    def floating(self) -> bool:
        """Whether q and v begin with a floating base."""
        return self._description.floating

    @property
    def nq(self) -> int:
        return self._tree.nq

    @property
    def nv(self) -> int:
        return self._tree.nv

    @property
    def mass(self) -> Scalar:
        """Of every link and rotor, those welded to the world too."""
        return as_array(sum((body.inertia.mass for body in self._tree.bodies), self._tree.ground.mass)).item()

    @property
    def gravity(self) -> Array:
        return as_array([*self._tree.gravity])

    @property
    def joint_names(self) -> tuple[str, ...]:
        """The joints that have coordinates, in the order of q: no fixed or mimic joint, and no floating base."""
        return self._description.coordinate_order

    @property
    def frame_names(self) -> tuple[str, ...]:
        """Every link, welded ones too."""
        return tuple(self._description.links)

    @property
    def tendon_names(self) -> tuple[str, ...]:
        return tuple(self._description.tendons)

    @property
    def actuator_names(self) -> tuple[str, ...]:
        """If there are any, they are the robot's controls, in this order."""
        return tuple(self._description.actuators)

    @property
    def loop_names(self) -> tuple[str, ...]:
        return tuple(loop.name for loop in self._description.closures.loops)

    @property
    def coupling_names(self) -> tuple[str, ...]:
        return tuple(coupling.name for coupling in self._description.closures.couplings)

    @property
    def inertial_parameters(self) -> Array:
        """(m, m c, Ixx, Ixy, Iyy, Ixz, Iyz, Izz) about each moving body's origin, then each rotor's, then armatures."""
        return as_array(list(self._tree.parameters().values()))

    @property
    def parameter_names(self) -> tuple[str, ...]:
        return tuple(self._tree.parameters())

    @property
    def lower_limits(self) -> Array:
        """For each entry of q; -inf where there is none."""
        return self._limits("lower", "q", np.full(self.nq, -np.inf))

    @property
    def upper_limits(self) -> Array:
        return self._limits("upper", "q", np.full(self.nq, np.inf))

    @property
    def effort_limits(self) -> Array:
        """For each entry of v; inf where there is none."""
        return self._limits("effort", "v", np.full(self.nv, np.inf))

    @property
    def velocity_limits(self) -> Array:
        return self._limits("velocity", "v", np.full(self.nv, np.inf))

    def _limits(self, field: str, space: str, limits: Array) -> Array:
        for name, slices in self._slices.items():
            limits[getattr(slices, space)] = getattr(self._description.joints[name], field)
        return limits

    def _labels(self, space: str) -> list[str]:
        """A name for each entry of "q" or "v": its joint's, with an index where the joint has several."""
        base = "x y z qx qy qz qw" if space == "q" else "wx wy wz vx vy vz"
        labels = [f"base[{entry}]" for entry in base.split()] if self.floating else []
        for name, slices in self._slices.items():
            count = getattr(slices, space).stop - getattr(slices, space).start
            labels += [name] if count == 1 else [f"{name}[{entry}]" for entry in range(count)]
        return labels

    def link(self, name: str) -> Link:
        """A link's `mass`, `com`, `inertia`, `shapes` and `visuals`."""
        if not isinstance(name, str) or name not in self._description.links:
            if isinstance(name, str) and (joint := self._description.joints.get(name)):
                raise UnknownNameError(f"unknown frame {name!r}; that is a joint, whose link is {joint.child!r}")
            raise unknown_name("frame", name, self._description.links)
        return self._description.links[name]

    def joint(self, name: str) -> Joint:
        """Any joint's `kind`, `parent`, `child`, `axis`, limits and so on, as `ModelBuilder.add_joint` names them."""
        if not isinstance(name, str) or name not in self._description.joints:
            raise unknown_name("joint", name, self._description.joints)
        return self._description.joints[name]

    def tendon(self, name: str) -> Tendon:
        """With the fields of `ModelBuilder.add_tendon`."""
        if name not in self.tendon_names:
            raise unknown_name("tendon", name, self.tendon_names)
        return self._description.tendons[name]

    def actuator(self, name: str) -> Actuator:
        """With the fields of `ModelBuilder.add_actuator`; `kp` and `kd` are in its `gain` and `bias`."""
        if name not in self.actuator_names:
            raise unknown_name("actuator", name, self.actuator_names)
        return self._description.actuators[name]

    def q_index(self, joint: str) -> slice:
        """Where a joint's position is in q."""
        return self._free_joint(joint).q

    def v_index(self, joint: str) -> slice:
        """Where a joint's velocity is in v, and so in a and τ."""
        return self._free_joint(joint).v

    def _free_joint(self, name: str) -> Slices:
        leader = self.joint(name).mimic
        if name not in self._slices:
            reason = f"it mimics {leader!r}; use that joint, or load with mimic=False" if leader else "it is fixed"
            raise ModelError(f"joint {name!r} has no coordinates, because {reason}")
        return self._slices[name]

    def neutral(self) -> Array:
        """The q with every angle and offset zero, and no rotation in any quaternion."""
        q = np.zeros(self.nq)
        for body in self._tree.bodies:
            q[body.q_slice] = body.mobility.neutral
        return q

    def initial_configuration(self) -> Array:
        """The q at which a scene starts the model: MuJoCo's `qpos0` if it is from MJCF, and otherwise `neutral()`."""
        q = self.neutral()
        for name in self._slices.keys() & self._description.start.keys():
            q[self._slices[name].q] = self._description.start[name]
        return q

    def random_configuration(self, rng: np.random.Generator | int | None, size: int | tuple[int, ...] = ()) -> Array:
        """Uniform within the limits, and over all orientations. Without limits, a range is 2π rad or 2 m wide."""
        try:
            generator = np.random.default_rng(rng)
            q = generator.random((*np.atleast_1d(size).tolist(), self.nq))
        except (TypeError, ValueError) as error:
            raise TorsorError(f"rng must be a NumPy generator or a seed, and size a shape: {error}") from None
        except MemoryError:
            raise TorsorError(f"configurations of size {size} do not fit in memory; draw fewer at a time") from None
        own = [body for body in self._tree.bodies if not body.follows]
        width = np.full(self.nq, 2.0)
        width[[body.q_index for body in own if isinstance(body.mobility, Revolute)]] = 2 * np.pi
        lower, upper = self.lower_limits, self.upper_limits
        lower[lower < -_FARTHEST_LIMIT], upper[upper > _FARTHEST_LIMIT] = -np.inf, np.inf
        lower = np.where(np.isfinite(lower), lower, np.where(np.isfinite(upper), upper - width, -width / 2))
        q *= np.where(np.isfinite(upper), upper - lower, width)
        q += lower
        for stop in (body.q_slice.stop for body in own if isinstance(body.mobility, Spherical)):
            direction = generator.normal(size=(*q.shape[:-1], 4))
            q[..., stop - 4 : stop] = direction / np.linalg.norm(direction, axis=-1, keepdims=True)
        return q

    def with_payload(self, frame: str, mass: Any, *, com: Any = (0, 0, 0), inertia: Any = 0.0) -> Model:
        """Weld a body to a frame. `com` is in that frame, and `inertia` about it: one moment, three, or 3x3."""
        link = self.link(frame)
        payload = rigid_body(f"the payload on {frame!r}", mass, com, inertia)
        links = {**self._description.links, frame: replace(link, _inertia=link._inertia + payload)}
        return Model(self._description._replace(links=links))

    def with_rotor(self, joint: str, inertia: Any, gear_ratio: Any, *, mass: Any = 0.0) -> Model:
        """Give a joint a geared rotor, in place of any it has: a body on the parent link, at the joint's origin.

        `inertia` is its moment about the axis (with half of that across it), or the pair (about, across). On a
        prismatic joint `gear_ratio` is in rad/m.
        """
        rotor = Rotor.checked(self.joint(joint), inertia, gear_ratio, mass)
        return Model(self._description._replace(rotors={**self._description.rotors, joint: rotor}))

    def with_armature(self, joint: str, armature: Any) -> Model:
        """Set the inertia that a joint adds to the diagonal of M: the N² I of a rotor, without its other effects."""
        changed = replace(self.joint(joint), armature=values.not_negative(f"armature of joint {joint!r}", armature))
        if changed.kind == "fixed":
            raise ModelError(f"joint {joint!r} is fixed, so it can have no armature")
        return Model(self._description._replace(joints={**self._description.joints, joint: changed}))

    def with_gravity(self, gravity: Any) -> Model:
        """`gravity` is a vector in world axes, in m/s²."""
        return Model(self._description._replace(gravity=values.vector("gravity", gravity)))

    def without_loops(self) -> Model:
        """The open tree: the same model without its loops and couplings."""
        return Model(self._description._replace(closures=self._description.closures._replace(loops=(), couplings=())))

    def with_locked(self, positions: Mapping[str, Any]) -> Model:
        """Weld joints at the given positions, and with them the joints that mimic them."""
        if not isinstance(positions, Mapping):
            raise ModelError(f"with_locked takes a dictionary from joint names to positions, got {positions!r}")
        for joint in positions:
            self._free_joint(joint)
        return Model(locked(self._description, positions))
