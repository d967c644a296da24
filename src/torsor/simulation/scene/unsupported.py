"""What a model can describe and the step does not honour. A scene is refused rather than run without it."""

from torsor.core.errors import TorsorError
from torsor.model import Model


def refuse_unsupported(model: Model) -> None:
    description = model._description
    tendons = description.tendons.values()
    found = {
        "joint springs": any(joint.stiffness for joint in description.joints.values()),
        "gravcomp": any(link.gravcomp for link in description.links.values()),
        "a fluid": description.fluid is not None,
        "actuators": bool(description.actuators),
        "tendon springs and dampers": any(tendon.stiffness or tendon.damping for tendon in tendons),
    }
    if features := [feature for feature, is_used in found.items() if is_used]:
        raise TorsorError(f"its model has {' and '.join(features)}, which cannot be simulated")
