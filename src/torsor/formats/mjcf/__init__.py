"""MuJoCo's format. docs/mjcf.md says what is read, what differs and what is refused.

`document` reads one file with its includes, `expansion` flattens it into items, and `inventory` holds those by name.
`reading` makes a model of them, with a file here for each section.
"""
