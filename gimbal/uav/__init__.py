"""The simulated UAV mode: one quadrotor model and two learned flight controllers."""
