"""Models without a file."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from torsor.compiler.scalar import is_zero
from torsor.core.errors import ModelError, unknown_name, warn
from torsor.model import denavit_hartenberg, topology, values
from torsor.model.actuators import Actuator, checked_actuator
from torsor.model.arguments import arguments_in, checked_joint, checked_link, new_name, report_massless_joints
from torsor.model.closures import DEFAULT_IMPEDANCE, BallLimit, Closures, Coupling, Loop, Softness
from torsor.model.contact_rules import ContactRules
from torsor.model.inertias import rigid_body
from torsor.model.model import Model
from torsor.model.parts import Description, Fluid, Joint, Link, Rotor
from torsor.model.references import resolved
from torsor.model.sensors import Sensor, check_sensors, sensor_of
from torsor.model.shapes import Box, Shape
from torsor.model.tendons import Site, Tendon, checked_tendon
from torsor.spatial.inertias import NO_INERTIA
from torsor.spatial.vectors import Vec3

MOST_LINKS = 10_000
STANDARD_GRAVITY = (0, 0, -9.81)


class ModelBuilder:
    """Add links and joints in any order, in URDF's words, then `build`.

    The link without a parent is the root, and is fixed to the world unless the model floats. A parent named "world"
    need not be added.
    """

    def __init__(self, name: str = "robot") -> None:
        self._name = str(name)
        self._links: dict[str, Link] = {}
        self._joints: dict[str, Joint] = {}
        self._rotors: dict[str, Rotor] = {}
        self._sensors: dict[str, Sensor] = {}
        self._tendons: dict[str, Tendon] = {}
        self._actuators: dict[str, Actuator] = {}
        self._fluid: Fluid | None = None
        self._floating = False
        self._closures = Closures()
        self._contact_rules: ContactRules | None = None
        self._start: dict[str, tuple[float, ...]] = {}
        self._gravity = Vec3(*STANDARD_GRAVITY)
        self._first_joints: tuple[str, ...] = ()  # of q, unless `build` is given an order
        self._may_be_massless: set[str] = set()  # links that get no warning for it

    @staticmethod
    def from_model(model: Model) -> ModelBuilder:
        """A builder that holds all of a model, to add to. New joints come after the model's own in q and v."""
        if not isinstance(model, Model):
            raise ModelError(f"from_model takes a model from torsor.load or a ModelBuilder, got {type(model).__name__}")
        description, builder = model._description, ModelBuilder(model.name)
        builder._links, builder._joints = dict(description.links), dict(description.joints)
        builder._rotors, builder._first_joints = dict(description.rotors), description.coordinate_order
        builder._closures = description.closures
        builder._contact_rules, builder._start = description.contact_rules, dict(description.start)
        builder._floating, builder._gravity = description.floating, description.gravity
        builder._sensors = dict(description.sensors)
        builder._tendons, builder._actuators = dict(description.tendons), dict(description.actuators)
        builder._fluid = description.fluid
        builder._may_be_massless = set(description.links)  # they were reported when the model was made
        return builder

    @staticmethod
    def from_dh(table: Any, modified: bool = False) -> ModelBuilder:
        """A builder that holds the arm of a Denavit-Hartenberg table, in Craig's convention if `modified`.

        A row is (a, alpha, d, theta), perhaps followed by the joint's kind. Or it is a dictionary of these, and of the
        link's mass, com, inertia and shapes and the joint's limits and friction. `link{i}` is frame i, from `link0`,
        and the coordinate of `joint{i}` adds to its theta, or to d if it is prismatic.
        """
        rows, builder = denavit_hartenberg.rows_of(table), ModelBuilder()
        denavit_hartenberg.add_arm(builder, rows, bool(modified))
        if not any("mass" in row for row in rows):  # a table of kinematics alone
            builder._may_be_massless = set(builder._links)
        return builder

    def add_link(
        self,
        name: str,
        *,
        mass: Any = 0.0,
        com: Any = (0, 0, 0),
        inertia: Any = 0.0,
        shapes: Iterable[Shape] = (),
        visuals: Iterable[Shape] = (),
        friction: float | None = None,
        restitution: float | None = None,
        torsional_friction: float | None = None,
        rolling_friction: float | None = None,
        gravcomp: float = 0.0,
        fluid_box: Box | None = None,
    ) -> None:
        """`inertia` is about `com`, in the link's axes: one moment, three, or a 3x3 matrix. `shapes` collide.

        They have these coefficients of friction and restitution in a scene that gives the link none.
        """
        given, what = arguments_in(locals()), new_name("link", name, self._links)
        if len(self._links) >= MOST_LINKS:
            raise ModelError(f"{what} is one too many: the limit is {MOST_LINKS:,} links")
        body = rigid_body(what, mass, com, inertia, lambda message: self._doubt_inertia(name, message))
        self._links[name] = checked_link(body, **given)

    def add_joint(
        self,
        name: str,
        kind: str,
        parent: str,
        child: str,
        *,
        axis: Any = (1, 0, 0),
        xyz: Any = (0, 0, 0),
        rpy: Any = (0, 0, 0),
        lower: float = -math.inf,
        upper: float = math.inf,
        effort: float = math.inf,
        velocity: float = math.inf,
        damping: Any = 0.0,
        friction: Any = 0.0,
        armature: Any = 0.0,
        mimic: str | None = None,
        multiplier: Any = 1.0,
        offset: Any = 0.0,
        stiffness: float = 0.0,
        rest: Any = 0.0,
        actuator_force_range: Any = None,
        actuator_gravcomp: bool = False,
    ) -> None:
        """`kind` is revolute, continuous, prismatic, spherical, planar, floating or fixed.

        The joint sits at `xyz` in the parent, turned by `rpy`. `axis` is in its own frame; a planar joint's is the
        normal. With `mimic`, it has no coordinate: it is at `multiplier` times that joint's position, plus `offset`.
        A spring of this `stiffness` pulls it to `rest`, which is like its entries of q; 0 stands for their neutral.
        """
        given = arguments_in(locals())
        new_name("joint", name, self._joints)
        self._joints[name] = checked_joint(**given)

    def add_loop(
        self,
        name: str,
        kind: str,
        link_a: str,
        link_b: str,
        xyz_a: Any = (0, 0, 0),
        xyz_b: Any = (0, 0, 0),
        *,
        rpy_a: Any = (0, 0, 0),
        rpy_b: Any = (0, 0, 0),
        solref: Any = None,
        impedance: float = DEFAULT_IMPEDANCE,
        torque_scale: float = 1.0,
    ) -> None:
        """Join a frame on one link to a frame on another, or on "world": at a "point", or by a "weld".

        It is rigid, unless `solref` makes it yield as MuJoCo's equalities do.
        """
        what = new_name("loop", name, {loop.name: loop for loop in self._closures.loops})
        frames = (
            values.placement(f"{what} on link_a", xyz_a, rpy_a),
            values.placement(f"{what} on link_b", xyz_b, rpy_b),
        )
        loop = Loop.checked(
            name, kind, (link_a, link_b), frames, Softness.checked(what, solref, impedance), torque_scale
        )
        self._closures = self._closures._replace(loops=(*self._closures.loops, loop))

    def add_coupling(
        self,
        name: str,
        a: str,
        b: str | None = None,
        polynomial: Any = (0, 1),
        *,
        kind: str = "joint",
        zero_a: Any = 0.0,
        zero_b: Any = 0.0,
        solref: Any = None,
        impedance: float = DEFAULT_IMPEDANCE,
    ) -> None:
        """Hold a - `zero_a` at a polynomial of b - `zero_b`, for two joints' positions or two tendons' lengths.

        `polynomial` has up to five coefficients, from the constant term up. Without b, only that term counts.
        """
        what = new_name("coupling", name, {each.name: each for each in self._closures.couplings})
        softness = Softness.checked(what, solref, impedance)
        coupling = Coupling.checked(name, kind, a, b, polynomial, (zero_a, zero_b if b else 0), softness)
        self._closures = self._closures._replace(couplings=(*self._closures.couplings, coupling))

    def add_ball_limit(self, joint: str, angle: float) -> None:
        """Keep a spherical joint that has been added within `angle` of its neutral orientation, about any axis."""
        if not isinstance(joint, str) or joint not in self._joints:
            raise unknown_name("joint", joint, self._joints)
        others = [limit for limit in self._closures.ball_limits if limit.joint != joint]
        self._closures = self._closures._replace(ball_limits=(*others, BallLimit.checked(self._joints[joint], angle)))

    def add_rotor(self, joint: str, inertia: Any, gear_ratio: Any, *, mass: Any = 0.0) -> None:
        """Give a joint that has been added a geared rotor, as `Model.with_rotor` does."""
        if not isinstance(joint, str) or joint not in self._joints:
            raise unknown_name("joint", joint, self._joints)
        self._rotors[joint] = Rotor.checked(self._joints[joint], inertia, gear_ratio, mass)

    def add_tendon(
        self,
        name: str,
        *,
        joints: Mapping[str, float] | None = None,
        path: Iterable[Any] | None = None,
        offset: float = 0.0,
        stiffness: float = 0.0,
        rest: Any = None,
        damping: float = 0.0,
        friction: float = 0.0,
        armature: float = 0.0,
        lower: float = -math.inf,
        upper: float = math.inf,
        actuator_force_range: Any = None,
    ) -> None:
        """A length: the sum of `joints` times their coefficients, or that of a `path` of Site, Wrap and Pulley.

        Its spring is slack at `rest`, or between two such lengths: by default, with every joint at its own `rest`.
        `armature` is a mass that moves at the rate of the length.
        """
        given = arguments_in(locals())
        new_name("tendon", name, self._tendons)
        self._tendons[name] = checked_tendon(**given)

    def add_actuator(
        self,
        name: str,
        *,
        joint: str | None = None,
        tendon: str | None = None,
        site: Site | str | None = None,
        adhesion: str | None = None,
        reach: float = 0.0,
        gear: Any = 1.0,
        in_parent: bool = False,
        reference: Site | str | None = None,
        slider: Site | str | None = None,
        rod_length: float | None = None,
        offset: float = 0.0,
        kp: float | None = None,
        kd: float = 0.0,
        gain: Any = None,
        bias: Any = None,
        activation: str | None = None,
        time_constant: Any = None,
        early: bool = False,
        control_range: Any = None,
        force_range: Any = None,
        activation_range: Any = None,
    ) -> None:
        """A motor, whose control is its force, or with `kp` a servo, whose control is a target for its length.

        In general its force is `gain` times its control or its activation, plus `bias`. A model that has actuators is
        controlled by them alone, in the order in which they were added.
        """
        given = arguments_in(locals())
        new_name("actuator", name, self._actuators)
        self._actuators[name] = checked_actuator(**given)

    def set_fluid(self, density: float = 0.0, viscosity: float = 0.0, wind: Any = (0, 0, 0)) -> None:
        """Put the robot in air or water, which drags on each link as on the box that has its inertia."""
        fluid = Fluid(
            values.magnitude("density of the fluid", density),
            values.magnitude("viscosity of the fluid", viscosity),
            values.floats("wind of the fluid", wind, 3),
        )
        self._fluid = fluid if fluid.density or fluid.viscosity else None

    def add_sensor(self, name: str, kind: str, **fields: Any) -> None:
        """A sensor that every scene of the model has. The fields are a `[[sensor]]`'s, with the model's own names."""
        what = new_name("sensor", name, self._sensors)
        try:
            self._sensors[name] = sensor_of({"name": name, "kind": kind, **fields})
        except ModelError as error:
            raise ModelError(f"{what}: {error}") from None

    def build(
        self, *, floating: bool | None = None, mimic: bool = True, joint_order: Sequence[str] | None = None
    ) -> Model:
        """`floating` frees the root link, `mimic=False` frees mimic joints, and `joint_order` orders q and v.

        By default the root is fixed, unless the builder comes from a model that floats.
        """
        links = dict(self._links)
        if any(joint.parent == "world" for joint in self._joints.values()):
            links.setdefault("world", Link("world", NO_INERTIA, (), ()))
        root, ordered = topology.depth_first(links, self._joints)
        joints = {joint.name: joint if mimic else topology.uncoupled(joint) for joint in ordered}
        joints = topology.resolve_mimics(joints, self._doubt_joint)
        below_root = [joint.kind for joint in ordered if joint.parent == root]
        floats_already = below_root == ["floating"] and is_zero(links[root]._inertia.mass)
        if joint_order is None:
            joint_order = list(dict.fromkeys([*self._first_joints, *topology.coordinate_order(joints, None)]))
        description = resolved(
            Description(
                self._name,
                {name: links[name] for name in (root, *(joint.child for joint in ordered))},
                joints,
                dict(self._rotors),
                topology.coordinate_order(joints, joint_order),
                bool(self._floating if floating is None else floating) and not floats_already,
                self._gravity,
                contact_rules=self._contact_rules,
                start=dict(self._start),
                sensors=dict(self._sensors),
                tendons=dict(self._tendons),
                actuators=dict(self._actuators),
                fluid=self._fluid,
                closures=self._closures.checked(links, joints, self._tendons),
            )
        )
        model = Model(description)
        check_sensors(model._description)
        report_massless_joints(model._tree, self._may_be_massless, self._doubt_link)
        return model

    def _doubt_link(self, name: str, message: str) -> None:
        """A builder that reads a file overrides this and the next two, to say where in it the fault is."""
        warn(message)

    def _doubt_inertia(self, link: str, message: str) -> None:
        warn(message)

    def _doubt_joint(self, name: str, message: str) -> None:
        warn(message)
