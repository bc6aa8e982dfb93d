"""Speed beside the peers, growth, and accuracy against the targets."""
