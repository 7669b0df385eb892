"""The passes between lowering and code generation: fusion, ordering, and memory planning."""
