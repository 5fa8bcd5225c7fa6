"""The packages as they are installed. `make test-package` runs these."""
