"""The speed laws, each for one axis. θ is the goal's angle less the head's, and the pace is the paper's T."""
