"""Mathematical functions, norms and statistics."""
