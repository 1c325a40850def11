"""What fitting a network and fitting an RBM have in common."""
