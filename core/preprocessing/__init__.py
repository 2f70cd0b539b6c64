"""What is done to inputs before any model sees them, and checks on them."""
