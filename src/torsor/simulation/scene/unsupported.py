"""What a model can describe and the step does not honour. A scene is refused rather than run without it."""

from torsor.core.errors import TorsorError
from torsor.model import Model


def refuse_unsupported(model: Model) -> None:
    description = model._description
    found = {
        "adhesion": any(actuator.adhesion for actuator in description.actuators.values()),
    }
    if features := [feature for feature, is_used in found.items() if is_used]:
        raise TorsorError(f"its model has {' and '.join(features)}, which cannot be simulated")
