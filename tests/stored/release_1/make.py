"""How the files beside this one were made. It is a record: running it with any later torsor would spoil them."""

import pickle
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

import torsor as ts

HERE = Path(__file__).parent


def copy_robot(name: str, knee_limit: str = "") -> None:
    """A bundled robot without its visuals, and with damping and dry friction in every joint."""
    robot = ElementTree.parse(ts.examples.path(name)).getroot()
    for parent in robot.iter():
        parent[:] = [child for child in parent if child.tag not in ("visual", "material", "dynamics")]
        parent.text = parent.tail = None
    for joint in robot.iterfind("joint[@type='revolute']"):
        ElementTree.SubElement(joint, "dynamics", damping="0.05", friction="0.2")
    if knee_limit:
        robot.find("joint[@name='FL_knee']/limit").set("upper", knee_limit)
    for part in robot:
        part.tail = "\n"
    (HERE / f"{name}.urdf").write_text(ElementTree.tostring(robot, encoding="unicode") + "\n")


def bodies(simulation: ts.Simulation) -> None:
    simulation.step(200)
    simulation.set_force("wedge", [0, 0, -2])
    simulation.step(150)
    simulation.set_force("puck", [7, 1, 0], torque=[0, 0, 0.2])
    simulation.step(50)


def robots(simulation: ts.Simulation) -> None:
    controls = simulation.scene.control_names
    simulation.controls[controls.index("dog/FL_knee")] = 0.3
    simulation.step(350)
    simulation.controls[controls.index("arm/shoulder_pan")] = 0.5
    simulation.controls[controls.index("arm/tool_roll")] = 0.8
    simulation.set_force("dog/trunk", [0, 10, 0], torque=[0, 0, 1])
    simulation.set_force("parcel", [1, 0, 0])
    simulation.step(50)


def pyramid(simulation: ts.Simulation) -> None:
    simulation.step(19)
    simulation.set_force("anvil", [1000, 0, -5000])
    simulation.step(1)


def store(name: str, simulation: ts.Simulation, steps: int) -> None:
    snapshot, contacts = simulation.snapshot(), simulation.contacts()
    snapshot.save(HERE / f"{name}.snapshot.npz")
    (HERE / f"{name}.snapshot.pickle").write_bytes(pickle.dumps(snapshot))
    seen = {"time": simulation.time, "controls": simulation.controls.copy(), "residual": simulation.residual}
    seen |= {f"contacts/{field}": [getattr(each, field) for each in contacts] for field in contacts[0]._fields}
    q, v = [simulation.q], [simulation.v]
    for _ in range(10):
        simulation.step(steps // 10)
        q.append(simulation.q)
        v.append(simulation.v)
    np.savez_compressed(HERE / f"{name}.continuation.npz", q=q, v=v, steps_a_row=steps // 10, **seen)


if __name__ == "__main__":
    copy_robot("quadruped", knee_limit="0.02")
    copy_robot("arm")
    for prepare, steps in ((bodies, 100), (robots, 100), (pyramid, 10)):
        scene = ts.load_scene(HERE / f"{prepare.__name__}.toml")
        simulation = ts.Simulation(scene)
        prepare(simulation)
        store(prepare.__name__, simulation, steps)
        if prepare is not pyramid:
            ts.simulate(scene, record_every=50).save(HERE / f"{prepare.__name__}.recording.npz")
