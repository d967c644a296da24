"""Rows: what a contact, a joint limit or a joint's dry friction asks of the velocities at the end of a step.

`row.py` has what they share, and each kind has a file with its derivation. None of them knows how it is solved.
`softness.py` and `spring.py` are equalities that yield. They have no `Row`, as the step eliminates all equalities.
"""
