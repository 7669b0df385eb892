"""What exists only so that TensorFlow 1 programs run unedited."""
