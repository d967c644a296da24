"""Saying that the solver left a step unconverged."""

from torsor.core.errors import warn


def warn_of_batch() -> None:
    """The words are always the same, so Python shows them once for a rollout that is called in a loop."""
    warn(
        "the contact solver did not converge in some steps, as in dense heaps and jammed mechanisms; "
        "unconverged counts them for each world, and residual says by how much"
    )
