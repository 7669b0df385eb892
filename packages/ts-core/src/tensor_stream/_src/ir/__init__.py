"""What a plan is made of: op definitions, nodes, values and their sizes."""
