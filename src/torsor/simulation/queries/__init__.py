"""Questions about a scene in given positions, which step nothing. `functions.py` offers them on arrays."""
