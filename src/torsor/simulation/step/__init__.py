"""The step, written once for one world. `step.py` is its table of contents, and `world.py` has its data."""
