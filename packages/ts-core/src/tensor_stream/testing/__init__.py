"""Tools for testing ops, evaluators and models."""

from .gradients import check_gradients

__all__ = ["check_gradients"]
