"""Flight logs and simulations, as their users save them."""
