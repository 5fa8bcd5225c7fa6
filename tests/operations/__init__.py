"""The operator's commands and the admin port, on real services."""
