"""One module for each kind of artifact: the only code that knows its layout, both ways.

Scratch parts, which go when an artifact is finished, are their stage's own affair.
"""
