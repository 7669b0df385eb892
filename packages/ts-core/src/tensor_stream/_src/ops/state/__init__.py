"""Variables, and the ops that write them."""
