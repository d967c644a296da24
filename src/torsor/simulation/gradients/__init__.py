"""Derivatives of the simulator's own step.

The step's procedures are differentiated as they stand, by `compiler/adjoint/`: collision detection, the robots'
kernels, the rows, the times of impacts and push-out. Only iterations are not. `impulses.py` gives the solver's
results the derivative that the laws of the rows imply, and `nearest.py` does the like for GJK and EPA.
"""

from torsor.simulation.gradients.functions import RolloutGradient, linearize_step, rollout_gradient

__all__ = ["RolloutGradient", "linearize_step", "rollout_gradient"]
