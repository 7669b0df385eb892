"""The graph itself: operations, tensors, their types and shapes, scopes and errors."""
