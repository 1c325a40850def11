"""Reading a fitted network."""
