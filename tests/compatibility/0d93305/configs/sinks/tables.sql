-- The tables of the examples in this folder.
CREATE TABLE order_events (order_id text, status text, total_cents bigint, received_at timestamptz);
CREATE TABLE revenue (country text PRIMARY KEY, total_cents bigint NOT NULL);
CREATE TABLE current_orders (order_id text PRIMARY KEY, revision integer, status text);
