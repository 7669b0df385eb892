"""Finding a device's best schedules by timing them, and keeping those for later runs."""
