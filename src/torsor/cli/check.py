"""`torsor check`: a robot's tree, masses and limits, and what is wrong with its file."""

from typing import Annotated, Any

import typer

from torsor.cli.inputs import PackageDirs, Xacro, XacroArguments, robot_reading
from torsor.cli.options import Json, Robot, check_output
from torsor.cli.terminal import figure, say, say_json, say_table
from torsor.core.errors import TorsorError, listing
from torsor.formats.source import Doubt
from torsor.formats.urdf.robot import open_document, read_model
from torsor.formats.xml import Element
from torsor.model import Model

FAULTS_FOUND = 1

_DEEPEST_INDENT = 24  # a longer chain goes straight down, so that the table stays narrow
_LIMITS = ("lower", "upper", "effort", "velocity")


def check(
    robot: Robot,
    strict: Annotated[bool, typer.Option("--strict", help="Exit with 1 if the file has any fault.")] = False,
    fix: Annotated[bool, typer.Option("--fix", help="Repair impossible inertias, in a copy at --out.")] = False,
    out: Annotated[str | None, typer.Option(metavar="FILE", help="Where --fix writes the repaired URDF.")] = None,
    floating: Annotated[bool, typer.Option("--floating", help="Let the robot's base move freely.")] = False,
    xacro: Xacro = False,
    xacro_arg: XacroArguments = None,
    package_dir: PackageDirs = None,
    json: Json = False,
) -> None:
    """Show a robot's tree, masses and limits, and each fault in its file with the line and the fix.

    For MJCF it also lists what is read differently from MuJoCo.

    For example: torsor check arm.urdf --fix --out repaired.urdf
    """
    from torsor.analysis.faults import find_faults
    from torsor.formats.urdf.repairing import write_repaired

    if fix != (out is not None):
        raise TorsorError("--fix and --out FILE go together: the repaired robot is written to a new file")
    check_output(out, [robot])
    document = open_document(robot, **robot_reading(robot, xacro, xacro_arg, package_dir))
    check_output(out, document.included)
    if document.robot.tag == "mujoco":
        if fix:
            raise TorsorError(f'--fix writes URDF, and {robot} is MJCF; give its <compiler> balanceinertia="true"')
        if _check_mjcf(document.robot, floating, json) and strict:
            raise typer.Exit(FAULTS_FOUND)
        return
    model = read_model(document, floating=floating, repair=fix)
    faults = find_faults(document, model)
    repaired = [] if out is None else write_repaired(out, document)
    if json:
        say_json(_report(model, faults) | {"file": robot, "repaired": repaired, "out": out})
    else:
        _say_tree(model)
        _say_faults(document.robot.source.label, faults)
        if out is not None:
            say(f"wrote {out}, with " + (f"the inertia of {listing(repaired)} repaired" if repaired else "no repairs"))
    if strict and faults:
        raise typer.Exit(FAULTS_FOUND)


def _check_mjcf(root: Element, floating: bool, json: bool) -> bool:
    """Gives whether it has a fault."""
    from torsor.analysis.faults import find_mjcf_faults
    from torsor.formats.mjcf.reading import Reading
    from torsor.formats.mjcf.remarks import differences
    from torsor.formats.mjcf.separation import Separation

    model = (reading := Reading(root)).model(floating=floating)
    Separation(reading, "robot")  # for the doubts that only a scene raises
    by_file, different = find_mjcf_faults(reading, model), differences(reading)
    contents = {
        "actuators": model.actuator_names,
        "tendons": model.tendon_names,
        "equalities": [item.name for item in reading.equalities],
        "sensors": list(model._description.sensors),
        "keyframes": [key.name or str(index) for index, key in enumerate(reading.inventory.keyframes)],
    }
    if json:
        faults = [_fault_report(fault) | {"file": file} for file, found in by_file.items() for fault in found]
        found = {"faults": faults, "differences": [each._asdict() for each in different]}
        say_json(_report(model, []) | contents | found | {"file": root.source.path, "repaired": [], "out": None})
    else:
        _say_tree(model)
        for kind, names in contents.items():
            if names:
                say(f"{kind} ({len(names)}): {listing(names)}")
        say(
            "read differently from MuJoCo, beside its contacts and limits being rigid:"
            if different
            else "read as by MuJoCo, but that contacts and limits are rigid"
        )
        for file, line, message in different:
            say(f"  {'' if file == root.source.label else f'{file}, '}line {line}: {message}")
        for file in [file for file, found in by_file.items() if found] or [root.source.label]:
            _say_faults(file, by_file[file])
    return any(by_file.values())


def _fault_report(fault: Doubt) -> dict[str, Any]:
    line, message, part = fault
    return {"line": line, "link": None, "joint": None, "message": message} | ({part.kind: part.name} if part else {})


def _report(model: Model, faults: list[Doubt]) -> dict[str, Any]:
    links = map(model.link, model.frame_names)
    fields = ("name", "kind", "parent", "child", *_LIMITS, "mimic")
    return {
        "name": model.name,
        "nq": model.nq,
        "nv": model.nv,
        "mass": model.mass,
        "links": [{"name": link.name, "mass": link.mass, "com": link.com.tolist()} for link in links],
        "joints": [{field: getattr(joint, field) for field in fields} for joint in model._description.joints.values()],
        "faults": list(map(_fault_report, faults)),
    }


def _say_tree(model: Model) -> None:
    say(f"{model.name}: {_count(len(model.frame_names), 'link')}, nq = {model.nq}, nv = {model.nv}, {model.mass:g} kg")
    say()
    root = model.frame_names[0]
    depths = {root: 0}
    rows = [["link", "mass [kg]", "joint", "kind", *_LIMITS]]
    rows.append([root, figure(model.link(root).mass), "", "floating" if model.floating else "root", *[""] * 4])
    for joint in model._description.joints.values():  # depth first
        depths[joint.child] = depths[joint.parent] + 1
        link = " " * min(depths[joint.child], _DEEPEST_INDENT) + joint.child
        kind = joint.kind if joint.mimic is None else f"{joint.kind}, mimics {joint.mimic}"
        limits = ["" if joint.kind == "fixed" else figure(getattr(joint, field)) for field in _LIMITS]
        rows.append([link, figure(model.link(joint.child).mass), joint.name, kind, *limits])
    say_table(rows)
    say()


def _say_faults(file: str, faults: list[Doubt]) -> None:
    say(f"{file} has {_count(len(faults), 'fault')}:" if faults else f"{file} has no faults")
    for line, message, part in faults:
        subject = f"{part.kind} {part.name!r}" if part else ""
        say(f"  line {line}: {message}" if subject in message else f"  line {line}, {subject}: {message}")


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
