"""Activations, normalisation, embeddings and loss functions."""
