"""Choosing a suite of sensors: `design`."""
