"""Reading files, parsing text, and printing."""
