"""The simulated rig: scene, renderer, plant and scenarios."""
