"""The compiler's own form of a computation: terms."""
