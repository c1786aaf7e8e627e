"""crossarm: build an inference stack for an Arm board under one checked contract."""
