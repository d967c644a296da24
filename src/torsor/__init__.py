"""Rigid-body dynamics and contact simulation, compiled per robot to SIMD code."""

import importlib
from typing import TYPE_CHECKING

from torsor import spatial
from torsor.compiler.threads import get_threads, set_threads
from torsor.compiler.traced_array import where
from torsor.core.errors import (
    DivergenceError,
    FileError,
    ModelError,
    SingularError,
    TorsorError,
    TorsorWarning,
    UnknownNameError,
)
from torsor.dynamics.functions import (
    center_of_mass,
    coriolis_forces,
    coriolis_matrix,
    difference,
    forward_dynamics,
    frame_acceleration,
    frame_pose,
    frame_velocity,
    gravity_forces,
    integrate,
    inverse_dynamics,
    jacobian,
    joint_friction,
    joint_loads,
    kinetic_energy,
    mass_matrix,
    momentum,
    potential_energy,
)
from torsor.formats.loading import load
from torsor.model import (
    Box,
    Capsule,
    Cylinder,
    Ellipsoid,
    HeightField,
    Mesh,
    Model,
    ModelBuilder,
    Muscle,
    Plane,
    Pulley,
    Site,
    Sphere,
    Wrap,
)

if TYPE_CHECKING:
    from torsor import examples, laws, symbolic
    from torsor.analysis import (
        BaseParameters,
        Identification,
        MotorLoad,
        MotorSizing,
        Reach,
        base_parameters,
        differentiate,
        identify,
        inverse_kinematics,
        size_motors,
    )
    from torsor.compiler.compiled import Compiled, compile
    from torsor.compiler.cuda.arrays import DeviceArray
    from torsor.contact.collide import Impact, RigidBody, collide
    from torsor.dynamics.closing import close_loops
    from torsor.dynamics.control_functions import (
        centroidal_momentum_matrix,
        constrained_dynamics,
        constrained_dynamics_derivatives,
        constrained_impact,
        forward_dynamics_derivatives,
        inverse_dynamics_derivatives,
        inverse_mass_matrix,
        jacobian_dot_v,
        linearize,
        operational_space_inertia,
        regressor,
    )
    from torsor.dynamics.forces.functions import (
        actuator_forces,
        actuator_jacobian,
        actuator_lengths,
        actuator_torques,
        passive_forces,
        tendon_jacobian,
        tendon_lengths,
    )
    from torsor.export import export_c
    from torsor.simulation import (
        Contact,
        Recording,
        Scene,
        Simulation,
        Snapshot,
        load_recording,
        load_scene,
        load_snapshot,
        simulate,
    )
    from torsor.simulation.gradients import RolloutGradient, linearize_step, rollout_gradient
    from torsor.simulation.queries.functions import Clearance, RayHits, cast_rays, clearance, in_collision
    from torsor.simulation.rollouts import Rollout, Worlds, rollout
    from torsor.view.viewer import Viewer, show
else:
    # These layers are imported on first use, so that a process that only wants dynamics starts quickly.
    _LATE_MODULES = ("examples", "laws", "symbolic")
    _LATE_NAMES = {
        "dynamics.forces.functions": (
            "actuator_forces",
            "actuator_jacobian",
            "actuator_lengths",
            "actuator_torques",
            "passive_forces",
            "tendon_jacobian",
            "tendon_lengths",
        ),
        "compiler.compiled": ("Compiled", "compile"),
        "compiler.cuda.arrays": ("DeviceArray",),
        "dynamics.control_functions": (
            "centroidal_momentum_matrix",
            "constrained_dynamics",
            "constrained_dynamics_derivatives",
            "constrained_impact",
            "forward_dynamics_derivatives",
            "inverse_dynamics_derivatives",
            "inverse_mass_matrix",
            "jacobian_dot_v",
            "linearize",
            "operational_space_inertia",
            "regressor",
        ),
        "analysis": (
            "BaseParameters",
            "Identification",
            "MotorLoad",
            "MotorSizing",
            "Reach",
            "base_parameters",
            "differentiate",
            "identify",
            "inverse_kinematics",
            "size_motors",
        ),
        "dynamics.closing": ("close_loops",),
        "contact.collide": ("Impact", "RigidBody", "collide"),
        "simulation.gradients": ("RolloutGradient", "linearize_step", "rollout_gradient"),
        "simulation.queries.functions": ("Clearance", "RayHits", "cast_rays", "clearance", "in_collision"),
        "simulation.rollouts": ("Rollout", "Worlds", "rollout"),
        "export": ("export_c",),
        "simulation": (
            "Contact",
            "Recording",
            "Scene",
            "Simulation",
            "Snapshot",
            "load_recording",
            "load_scene",
            "load_snapshot",
            "simulate",
        ),
        "view.viewer": ("Viewer", "show"),
    }

    def __getattr__(name: str) -> object:
        if name in _LATE_MODULES:
            return importlib.import_module(f"torsor.{name}")
        for layer, names in _LATE_NAMES.items():
            if name in names:
                return globals().setdefault(name, getattr(importlib.import_module(f"torsor.{layer}"), name))
        raise AttributeError(f"module 'torsor' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__


__all__ = [
    "BaseParameters",
    "Box",
    "Capsule",
    "Clearance",
    "Compiled",
    "Contact",
    "Cylinder",
    "DeviceArray",
    "DivergenceError",
    "Ellipsoid",
    "FileError",
    "HeightField",
    "Identification",
    "Impact",
    "Mesh",
    "Model",
    "ModelBuilder",
    "ModelError",
    "MotorLoad",
    "MotorSizing",
    "Muscle",
    "Plane",
    "Pulley",
    "RayHits",
    "Reach",
    "Recording",
    "RigidBody",
    "Rollout",
    "RolloutGradient",
    "Scene",
    "Simulation",
    "SingularError",
    "Site",
    "Snapshot",
    "Sphere",
    "TorsorError",
    "TorsorWarning",
    "UnknownNameError",
    "Viewer",
    "Worlds",
    "Wrap",
    "actuator_forces",
    "actuator_jacobian",
    "actuator_lengths",
    "actuator_torques",
    "base_parameters",
    "cast_rays",
    "center_of_mass",
    "centroidal_momentum_matrix",
    "clearance",
    "close_loops",
    "collide",
    "compile",
    "constrained_dynamics",
    "constrained_dynamics_derivatives",
    "constrained_impact",
    "coriolis_forces",
    "coriolis_matrix",
    "difference",
    "differentiate",
    "examples",
    "export_c",
    "forward_dynamics",
    "forward_dynamics_derivatives",
    "frame_acceleration",
    "frame_pose",
    "frame_velocity",
    "get_threads",
    "gravity_forces",
    "identify",
    "in_collision",
    "integrate",
    "inverse_dynamics",
    "inverse_dynamics_derivatives",
    "inverse_kinematics",
    "inverse_mass_matrix",
    "jacobian",
    "jacobian_dot_v",
    "joint_friction",
    "joint_loads",
    "kinetic_energy",
    "laws",
    "linearize",
    "linearize_step",
    "load",
    "load_recording",
    "load_scene",
    "load_snapshot",
    "mass_matrix",
    "momentum",
    "operational_space_inertia",
    "passive_forces",
    "potential_energy",
    "regressor",
    "rollout",
    "rollout_gradient",
    "set_threads",
    "show",
    "simulate",
    "size_motors",
    "spatial",
    "symbolic",
    "tendon_jacobian",
    "tendon_lengths",
    "where",
]
