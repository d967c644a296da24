"""The forces inside a robot: springs, tendons, actuators, gravcomp and a fluid's drag. Each kind has one file.

They run over any scalar, and on any tree that has the model's links and joints. `functions` offers them on arrays.
"""
