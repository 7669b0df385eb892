"""The hooks that plugins implement, and their loading."""
