"""What an earlier release read and stored, and the current program must take up."""
