"""The ops that all other families are built from: constants, casts, shapes, arithmetic, logic and reductions."""
