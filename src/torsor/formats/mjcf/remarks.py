"""What `torsor check` says of a file, beyond what reading it has noted."""

import os
from collections.abc import Iterator

from torsor.formats.mjcf.bodies import joint_type
from torsor.formats.mjcf.inventory import Difference, Inventory
from torsor.formats.mjcf.links import joint_range, unit_of
from torsor.formats.mjcf.reading import Reading
from torsor.formats.xml import Element

_SOLVER = "solver iterations ls_iterations tolerance impratio noslip_iterations"


def differences(reading: Reading) -> list[Difference]:
    """In the order of the files, and of their lines."""
    inventory = reading.inventory
    _note_options(inventory)
    for joint in inventory.all("joint"):
        inventory.differs_if(joint, "solreffriction solimpfriction", "dry friction is exact: it lets no joint creep")
        limits, start = joint_range(joint), joint.number("ref") * unit_of(joint)
        if limits and joint_type(joint) != "ball" and not limits[0] <= start <= limits[1]:
            message = f"joint {joint.name!r} is outside its range at qpos0; a run moves it in without a kick"
            inventory.differs(joint.element, message)
    for geom in reading.bodies.geoms.values():
        if reading.contacts.collides(geom.item):
            if geom.item.number("gap"):
                inventory.differs_if(geom.item, "gap", "gap is only the reach of adhesion: it lists no contact")
            if geom.mesh is not None and geom.mesh.integer("maxhullvert", -1) > 0:
                inventory.differs_if(geom.mesh, "maxhullvert", "maxhullvert is not used: a hull keeps all its vertices")
    files = [source.label for source in inventory.sources]
    return sorted(inventory.differences.values(), key=lambda each: (files.index(each.file), each.line))


def _note_options(inventory: Inventory) -> None:
    options, tag = inventory.options, inventory.options.tag
    inventory.differs_if(
        tag, _SOLVER, "the solver's options are not used: it solves rigid contact to a tolerance of its own"
    )
    if tag.text("cone") == "pyramidal":
        inventory.differs_if(tag, "cone", "the friction cone is round, not pyramidal")
    parts = f", in {options.substeps} parts of the timestep" if options.substeps > 1 else ""
    inventory.differs_if(
        tag, "integrator", f"{options.integrator} is replaced by torsor's own step of second order{parts}"
    )
    if options.enables("sleep"):
        inventory.differs_if(options.flags, "sleep", "nothing sleeps, unless the scene is given sleep=True")


def missing_meshes(reading: Reading) -> Iterator[tuple[Element, str]]:
    """Each <mesh> that a geom uses and whose file is not there, with what to say."""
    assets = {geom.mesh.element: geom.item.document for geom in reading.bodies.geoms.values() if geom.mesh}
    for asset, document in assets.items():
        if asset.attributes.get("file") and not os.path.isfile(path := document.path_of(asset)):
            yield asset, f"the mesh {path} was not found; correct its file, or meshdir in <compiler>"
