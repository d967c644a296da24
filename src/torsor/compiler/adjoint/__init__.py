"""Reverse-mode derivatives of procedures, which branch on their data.

A procedure is rewritten (`recording.py`) so that it computes the same bits, and leaves a *trail* of what it computed
from what. Each run of arithmetic between two branches is a *region*, and adds one entry: which region it was, and its
operands. Each of its results gets a *cell*, which holds the value, and later its adjoint. A sweep (`sweep.py`) then
walks the trail backwards, and runs each region's adjoint, which is compiled from the rules of `compiler/tape.py`.

A real that has a cell is stored, passed and copied as a *handle*: a signalling NaN whose payload is the cell's index.
So records keep their layout, copies cost nothing, and a derivative follows a value wherever the program keeps it.
Only reals that can depend on an input and can reach an output get cells (`activity.py`).
"""
