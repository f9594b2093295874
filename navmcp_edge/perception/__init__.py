"""From boxes and depth to objects, room names and signs."""
