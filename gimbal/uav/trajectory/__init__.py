"""Planning a trajectory through waypoints and tracking it with an actor-critic network."""
