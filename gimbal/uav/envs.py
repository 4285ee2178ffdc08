"""Importing this registers both tasks, so that `gymnasium.make("gimbal.uav.envs:UavFollowing-v0")` works."""

import gymnasium

gymnasium.register("UavFollowing-v0", "gimbal.uav.following.env:FollowingEnv")
gymnasium.register("UavTrajectory-v0", "gimbal.uav.trajectory.env:TrajectoryEnv")
