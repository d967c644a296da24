"""Saying that the solver left a step unconverged."""

from torsor.core.errors import warn

_IN_FLOAT32 = (
    ". In float32 it also fails where a body bears some 100,000 times its mass, which then sinks through it; "
    'dtype="float64" holds that'
)


def warn_of_batch(real_bytes: int = 8) -> None:
    """The words are always the same, so Python shows them once for a rollout that is called in a loop."""
    warn(
        "the contact solver did not converge in some steps, as in dense heaps and jammed mechanisms; "
        "unconverged counts them for each world, and residual says by how much" + _IN_FLOAT32 * (real_bytes == 4)
    )
