"""The reader: from the Python source of a function that branches and loops on its data, to a procedure.

It evaluates the function's syntax tree on traced values. Whatever is known then is computed then, by Python; calls of
unmarked functions are traced as they stand; and only a branch or a loop on a traced value becomes one in the result.
"""
