"""The transformer's model: an RBM with a visible unit for each field."""
