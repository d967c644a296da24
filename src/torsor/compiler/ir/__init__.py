"""The intermediate representation of code that branches: records in memory, and procedures over them.

It is the same for every target. How many worlds run side by side, and how wide a real is, are decided below it.
"""
