"""Stand-ins for the inner modules of TensorFlow that programs import."""
