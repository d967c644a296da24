"""The Python side of the step: a scene's constant tables, and batches of worlds in the step's memory."""
