"""What training minimises: each objective gives the gradient for a batch."""
