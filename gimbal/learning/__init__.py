"""Learning γ: the sweep, its logs, offline Q-learning, scores and the paper's experiments."""
