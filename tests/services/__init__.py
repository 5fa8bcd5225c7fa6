"""Real Kafka and Postgres on loopback ports, for the tests, the fault runs and the benchmarks."""
