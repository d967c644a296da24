"""The laws of one impact, and `collide`, which offers them on arrays.

An impulse or a velocity at a contact is in the contact's own frame: x is the normal, and y and z are the tangents.
"""
