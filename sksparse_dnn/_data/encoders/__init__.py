"""Encoders, which turn the fields of a table into the inputs of a network."""
