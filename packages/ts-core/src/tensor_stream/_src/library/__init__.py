"""What is built on the engine for programs to use: optimizers, layers, datasets and summaries."""
