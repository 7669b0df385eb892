"""Optimizers, learning-rate schedules and the Saver."""
