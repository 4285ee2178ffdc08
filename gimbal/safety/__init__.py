"""What stands between a wanted speed and the motors. Nothing here has a clock or does I/O."""
