"""Running plans: sessions, their caches, and where each variable lives."""
