"""The guided set-up: from devices to an aligned rig, without an editor."""
