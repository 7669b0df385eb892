"""The rarer functions of `tf` that are made of other ones."""
