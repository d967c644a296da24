"""The scenes that contact must get right with one set of defaults. Each row makes a `Trial` from `Conditions`."""

from collections.abc import Callable
from functools import partial

from tests.support.contact_table import (
    carrying,
    friction,
    ground,
    impacts,
    momentum,
    moving,
    rest,
    robots,
    springs,
    stability,
)
from tests.support.contact_table.trial import Conditions, Measure, Run, Trial

__all__ = ["CONDITIONS", "ROWS", "Conditions", "Measure", "Run", "Trial"]

CONDITIONS = (
    Conditions(),
    Conditions(size=0.01, heading=37, dt=0.25e-3, mass=1e-3),
    Conditions(size=0.01, heading=200, dt=4e-3, mass=1.0),
    Conditions(size=1.0, heading=45, dt=2e-3, mass=0.05),
    Conditions(size=10.0, heading=115, dt=4e-3, mass=1e6),
    Conditions(size=10.0, heading=290, dt=0.5e-3, mass=300.0),
)

ROWS: dict[str, Callable[[Conditions], Trial]] = {
    "sphere dropped, e = 0.5": partial(impacts.dropped_sphere, e=0.5),
    "sphere dropped, e = 0.8": partial(impacts.dropped_sphere, e=0.8),
    "sphere dropped, e = 1": partial(impacts.dropped_sphere, e=1.0),
    "cube on a 20 degree slope": friction.sticking_cube,
    "cube on a 30 degree slope": friction.slipping_cube,
    "oblong box sliding to a stop": friction.sliding_box,
    "sphere launched without spin": friction.launched_sphere,
    "cradle, touching": partial(impacts.cradle, gap=0.0),
    "cradle, apart": partial(impacts.cradle, gap=1e-4),
    "stack of 20 cubes": rest.stack,
    "a thousand times the mass on top": partial(rest.heavy_on_light, ratio=1e3),
    "a million times the mass on top": partial(rest.heavy_on_light, ratio=1e6),
    "tumbling box": momentum.tumbling_box,
    "fast spheres at a thin wall": impacts.thin_wall,
    "spinning boxes collide": momentum.spinning_boxes,
    "sphere started inside the floor": rest.buried_sphere,
    "pushed box, listed last": partial(rest.pushed_box, box_first=False),
    "pushed box, listed first": partial(rest.pushed_box, box_first=True),
    "squat cylinders in a closed box": stability.cylinders_in_a_box,
    "box on a conveyor": moving.box_on_conveyor,
    "ball on a conveyor": moving.ball_on_conveyor,
    "stack on a lift": moving.stack_on_lift,
    "ball struck by a bat": moving.batted_ball,
    "ball rolling on a turntable": moving.ball_on_turntable,
    "Solo12 at rest with self-collision": partial(stability.at_rest, file="solo_description/robots/solo12.urdf"),
    "Talos at rest with self-collision": partial(stability.at_rest, file="talos_data/robots/talos_reduced.urdf"),
    "xArm at rest with self-collision": partial(stability.at_rest, file="xarm_description/urdf/xarm7.urdf"),
    "limp quadruped dropped, e = 1": partial(stability.limp_robot, name="quadruped", e=1.0),
    "limp G1 dropped": partial(stability.limp_robot, name="g1", e=0.0),
    "G1 without armatures, flailing": stability.flailing_humanoid,
    "A1 dropped": partial(robots.dropped_quadruped, name="a1"),
    "Go2 dropped": partial(robots.dropped_quadruped, name="go2"),
    "Solo12 dropped": partial(robots.dropped_quadruped, name="solo12"),
    "gripper pinching a cube": robots.gripper,
    "a robot's links set into each other": momentum.links_set_into_each_other,
    "cube on a turntable": carrying.turntable,
    "Panda shakes a cube": carrying.shaken_cube,
    "Panda shakes a cylinder": carrying.shaken_cylinder,
    "light fingers shake a heavy cube": carrying.light_fingers,
    "cart under equal torques": carrying.cart,
    "ball with rolling friction": friction.rolling_out,
    "ball with torsional friction": friction.spinning_down,
    "joint spring ringing at 10 Hz": partial(springs.ringing_wheel, by_motor=False),
    "kp without kd, ringing at 10 Hz": partial(springs.ringing_wheel, by_motor=True),
    "spring leg bouncing on the ground": springs.spring_leg,
    "PD step": springs.pd_step,
    "PD far too stiff for the step": springs.stiff_pd,
    **ground.ROWS,
}
