"""Workarounds for the faults of particular drivers."""
