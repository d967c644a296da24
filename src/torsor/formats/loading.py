"""A robot's file, in either format."""

from collections.abc import Iterable, Mapping, Sequence

from torsor.core.files import PathLike
from torsor.formats.urdf.robot import open_document, read_model
from torsor.model import Model


def load(
    path: PathLike,
    *,
    floating: bool = False,
    mimic: bool = True,
    package_dirs: Iterable[PathLike] | PathLike = (),
    joint_order: Sequence[str] | None = None,
    repair: bool = False,
    xacro: bool | Mapping[str, object] | None = None,
) -> Model:
    """The model that a URDF or MJCF file describes. Its root tag tells which it is.

    Args:
        path: the file.
        floating: whether the root link moves freely instead of being welded to the world.
        mimic: whether `<mimic>` couples a joint to its leader. If not, it keeps a coordinate of its own.
        package_dirs: folders in which to look for meshes, besides those above the file and ROS's.
        joint_order: the joints' names in the order wanted for q and v, instead of depth first.
        repair: whether an impossible inertia is replaced by the nearest possible one. No mass changes.
        xacro: whether to expand xacro's macros, which runs the file's code; or a dictionary of arguments to expand them
            with. By default a file is expanded only if its name ends in ".xacro".

    Whatever had to be judged gives a `TorsorWarning`. No mesh is opened, unless MJCF takes a mass from it.
    """
    document = open_document(path, package_dirs, xacro)
    if document.robot.tag == "mujoco":
        from torsor.formats.mjcf.reading import read_model as read_mjcf  # which would slow every start

        return read_mjcf(document.robot, floating=floating, joint_order=joint_order, repair=repair)
    model = read_model(document, floating=floating, mimic=mimic, joint_order=joint_order, repair=repair)
    document.robot.source.warn_of_doubts()
    return model
