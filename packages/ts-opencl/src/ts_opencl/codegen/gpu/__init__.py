"""The GPU schedule."""
