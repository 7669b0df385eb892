"""From a graph, its fetches and the shapes of its feeds to stages of segments. Nothing here holds a variable."""
