"""Turning what users pass into packed arrays."""
