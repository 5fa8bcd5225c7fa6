# A first try: Kafka, Postgres and a pipeline between them. It needs the image "penstock".
#   docker compose up -d
#   echo '{"order_id":"o-1","cents":500}' | docker compose exec -T kafka \
#     /opt/kafka/bin/kafka-console-producer.sh --bootstrap-server kafka:9092 --topic orders.placed
#   docker compose exec postgres psql -U app -c 'TABLE orders'
# The status page is at http://127.0.0.1:9464/.
services:
  kafka:
    image: apache/kafka:4.3.1
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
    healthcheck:
      test: /opt/kafka/bin/kafka-topics.sh --bootstrap-server kafka:9092 --create --if-not-exists --topic orders.placed --partitions 3
      interval: 10s
      retries: 12
  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: app
      POSTGRES_PASSWORD: first-try
    healthcheck:
      test: pg_isready -h 127.0.0.1 -U app
      interval: 2s
      retries: 30
  penstock:
    image: penstock
    environment:
      BROKERS: kafka:9092
      DATABASE_URL: postgresql://app:first-try@postgres/app
    volumes: ["./pipeline.yaml:/etc/penstock/pipeline.yaml:ro"]
    ports: ["127.0.0.1:9464:9464"]
    read_only: true
    cap_drop: [ALL]
    stop_grace_period: 35s
    restart: on-failure
    depends_on:
      kafka: {condition: service_healthy}
      postgres: {condition: service_healthy}
