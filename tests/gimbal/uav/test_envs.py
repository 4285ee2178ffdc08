import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["UavFollowing-v0", "UavTrajectory-v0"])
@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_passes_check_env(name, recipe):
    check_env(gymnasium.make(f"gimbal.uav.envs:{name}", recipe=recipe).unwrapped)


def _until_the_end(env, action):
    env.reset(seed=1)
    for step in range(1, 1000):
        _, reward, terminated, truncated, _ = env.step(np.array(action, np.float32))
        if terminated or truncated:
            return step, reward, terminated
    raise AssertionError("the episode never ended")


def test_losing_the_target_ends_an_episode_and_waiting_times_out():
    env = gymnasium.make("gimbal.uav.envs:UavFollowing-v0", recipe="paper")
    assert _until_the_end(env, [1, 1])[1:] == (-500, True)
    assert _until_the_end(env, [0, 0])[::2] == (50, False)


def test_tumbling_ends_a_tracking_episode():
    steps, _, terminated = _until_the_end(gymnasium.make("gimbal.uav.envs:UavTrajectory-v0"), [0, 1, 0, 0])
    assert terminated
    assert steps < 50
