"""The Ruby gem's graphs and checkpoints."""
