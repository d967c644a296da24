"""`torsor export`: C for a robot's functions and for the physical laws."""

from typing import Annotated

import typer

import torsor as ts
from torsor.cli.inputs import PackageDirs, Xacro, XacroArguments, robot_reading
from torsor.cli.terminal import say
from torsor.core.errors import TorsorError


def export(
    out: Annotated[str, typer.Option(metavar="DIR", help="The folder to write to. It is made if need be.")],
    robot: Annotated[str | None, typer.Argument(metavar="ROBOT", help="A URDF, xacro or MJCF file.")] = None,
    frame: Annotated[
        list[str] | None,
        typer.Option(metavar="LINK", help="Also export this link's pose, velocity and Jacobian. Repeatable."),
    ] = None,
    function: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME,...",
            help="Export only these: names as in Python, or the groups 'default' and 'all'. Repeatable.",
        ),
    ] = None,
    floating: Annotated[bool, typer.Option("--floating", help="Let the robot's base move freely.")] = False,
    name: Annotated[
        str | None, typer.Option(metavar="PREFIX", help="What the robot's C names begin with. Default: its name.")
    ] = None,
    laws: Annotated[
        bool | None,
        typer.Option("--laws/--no-laws", help="Export the physical laws. Default: with a robot.", show_default=False),
    ] = None,
    xacro: Xacro = False,
    xacro_arg: XacroArguments = None,
    package_dir: PackageDirs = None,
) -> None:
    """Write a robot's dynamics, and the physical laws, as C99 that needs only libm.

    For example: torsor export arm.urdf --frame tool --function default,regressor --out generated
    """
    if robot is None and not laws:
        raise TorsorError("there is nothing to export; give a URDF file, or --laws for the physical laws alone")
    for option, given in (("--floating", floating), ("--xacro", xacro), ("--xacro-arg", xacro_arg)):
        if robot is None and given:
            raise TorsorError(f"{option} applies only to a robot; give a URDF file, or leave it out")
    model = None
    if robot is not None:
        model = ts.load(robot, floating=floating, **robot_reading(robot, xacro, xacro_arg, package_dir))
    functions = [part.strip() for text in function or ["default"] for part in text.split(",")]
    for path in ts.export_c(model, out, name=name, frames=frame or (), functions=functions, laws=laws is not False):
        say(f"wrote {path}")
