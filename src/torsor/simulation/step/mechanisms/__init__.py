"""Loops, couplings, springs, and the limits of tendons and ball joints, in the step.

A *mechanism* is the actors that loops and springs join, or one robot that has any of these by itself. Its *equalities*
are not left to the solver. They are eliminated before it runs (`elimination.py`), and closed exactly after it
(`closing.py`). Its limits are ordinary rows (`stops.py`).

All of it is a unit of its own (`unit.py`), which is compiled only for a scene that has a mechanism. `calls.py` is what
the step itself has of it.
"""
