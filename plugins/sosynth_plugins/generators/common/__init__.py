"""What the built-in generators share. No generator imports from another."""
