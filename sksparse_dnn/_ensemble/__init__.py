"""Ensembles of networks: their members' settings, their training, and their model."""
