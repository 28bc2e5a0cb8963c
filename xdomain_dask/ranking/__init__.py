"""Counterparts: resolve the query, choose candidates, weigh signals, merge aliases, calibrate."""
