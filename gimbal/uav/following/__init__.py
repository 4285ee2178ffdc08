"""Following a ground target from the images of a down-looking camera, by soft actor-critic."""
