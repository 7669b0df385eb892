"""Checkpoints and graph files."""
