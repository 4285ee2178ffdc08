"""From a pixel offset to two speeds: the head model, the target estimator, the laws and the Q-net."""
