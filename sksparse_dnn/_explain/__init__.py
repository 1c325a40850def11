"""How an ensemble's outputs depend on the columns of X."""
