"""A copy of a URDF file with the nearest possible inertias in place of impossible ones."""

from torsor.core.files import PathLike, atomic_write
from torsor.formats.urdf.links import repaired_tensor
from torsor.formats.urdf.notation import standardise
from torsor.formats.urdf.robot import Document
from torsor.formats.urdf.updating import tensor_attributes
from torsor.formats.xml_editing import Editor


def write_repaired(path: PathLike, document: Document) -> list[str]:
    """Write the document with only the numbers in impossible <inertia> tags changed, and name the links concerned.

    Each tensor stays in the axes of its inertial origin, so that a zero is not lost to rounding in a change of frame.
    """
    editor = Editor(document.robot.source.path, document.expanded)
    standardise(editor.root)
    repaired = []
    for link in editor.root.all("link"):
        if (tensor := repaired_tensor(link)) is not None:
            editor.set(link.required("inertial"), "inertia", tensor_attributes(tensor))
            repaired.append(link.text("name"))
    with atomic_write(path) as file:
        file.write(editor.result())
    return repaired
