"""The epoch loop, the optimisers and their schedules."""
