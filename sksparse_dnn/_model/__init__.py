"""Fitted models: how they predict, what they say of X, and how they are saved."""
