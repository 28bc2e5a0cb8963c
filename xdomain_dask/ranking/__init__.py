"""Counterparts. Start at :func:`rank.rank`, which calls the other modules in this order:

``query`` resolves the query, ``candidates`` chooses what could answer it, ``signals`` and
``weights`` score those, ``scoring`` merges aliases, and ``calibration`` gives the confidences.
"""
