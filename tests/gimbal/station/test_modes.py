from gimbal.messages.modes import Cause, Mode, after


def test_stop_and_failure_disarm_from_every_mode():
    for mode in Mode:
        assert not after(mode, Cause.STOP).armed
        assert after(mode, Cause.FAIL) == Mode.FAULT


def test_only_arming_arms_and_it_never_starts_motion():
    for mode in (Mode.DISARMED, Mode.FAULT):
        for cause in Cause:
            assert after(mode, cause).armed == ((mode, cause) == (Mode.DISARMED, Cause.ARM))
    assert after(Mode.DISARMED, Cause.ARM) == Mode.MANUAL


def test_seeing_a_target_does_not_take_the_head_from_the_operator():
    assert [cause for cause in Cause if after(Mode.MANUAL, cause).following] == [Cause.FOLLOW]
