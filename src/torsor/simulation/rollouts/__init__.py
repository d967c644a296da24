"""Many runs of one scene at once."""

from torsor.simulation.rollouts.run import Rollout, rollout
from torsor.simulation.rollouts.worlds import Worlds

__all__ = ["Rollout", "Worlds", "rollout"]
