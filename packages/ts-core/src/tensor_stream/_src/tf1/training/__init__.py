"""TensorFlow 1's managed training loops: monitored sessions with their hooks, and the Supervisor."""
