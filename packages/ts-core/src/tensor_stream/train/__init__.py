"""Optimizers and learning-rate schedules."""

from .adam import AdamOptimizer
from .decay import exponential_decay
from .gradient_descent import GradientDescentOptimizer
from .optimizer import Optimizer

__all__ = ["AdamOptimizer", "GradientDescentOptimizer", "Optimizer", "exponential_decay"]
