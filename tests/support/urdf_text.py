"""Small URDF files, written in a test."""

from pathlib import Path

import torsor as ts


def inertial(mass=1, moments=(0.1, 0.1, 0.1), origin="") -> str:
    """An <inertial> tag. `origin` holds the attributes of its <origin>, which is left out without any."""
    xx, yy, zz = moments
    tensor = f'<inertia ixx="{xx}" iyy="{yy}" izz="{zz}" ixy="0" ixz="0" iyz="0"/>'
    return f'<inertial>{f"<origin {origin}/>" if origin else ""}<mass value="{mass}"/>{tensor}</inertial>'


def link(name: str, *inside: str) -> str:
    return f'<link name="{name}">{"".join(inside)}</link>'


def joint(name: str, kind: str, parent: str, child: str, *inside: str) -> str:
    ends = f'<parent link="{parent}"/><child link="{child}"/>'
    return f'<joint name="{name}" type="{kind}">{ends}{"".join(inside)}</joint>'


def robot(*parts: str, version: str = "") -> str:
    """A robot whose parts are on lines 2, 3 and so on."""
    start = f'<robot name="test" version="{version}">' if version else '<robot name="test">'
    return "\n".join([start, *parts, "</robot>", ""])


def one_joint(*inside: str, kind: str = "revolute", body: str = inertial(), version: str = "") -> str:
    """The link `base` on line 2, the link `arm` on line 3, and the joint `j` between them on line 4."""
    return robot(link("base"), link("arm", body), joint("j", kind, "base", "arm", *inside), version=version)


def load_text(folder: Path, text: str | bytes, **options) -> ts.Model:
    path = folder / "robot.urdf"
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return ts.load(path, **options)
