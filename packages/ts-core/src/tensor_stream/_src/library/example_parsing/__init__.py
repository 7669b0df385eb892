"""Tensors from serialized Examples and SequenceExamples."""
