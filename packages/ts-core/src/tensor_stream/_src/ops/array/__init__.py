"""Slicing, joining, gathering, sorting and other ops that move elements."""
