"""Turns, calls and approvals. Knows no platform and no SQL."""
