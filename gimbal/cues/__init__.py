"""From a target's known position to a direction for the head."""
