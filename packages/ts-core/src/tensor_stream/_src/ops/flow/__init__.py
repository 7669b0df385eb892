"""Control flow: conditionals and loops."""
