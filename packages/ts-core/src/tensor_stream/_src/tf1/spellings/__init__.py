"""Small namespaces of TensorFlow 1 that only give other names to what is defined elsewhere."""
