"""Times to an event: how they are read, and how predictions of them are judged."""
