"""Random tensors and sampling."""
