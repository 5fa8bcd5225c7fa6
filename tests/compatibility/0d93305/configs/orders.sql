CREATE TABLE orders (
  order_id    text PRIMARY KEY,
  status      text NOT NULL,
  placed_at   timestamptz,
  customer_id bigint,
  country     varchar(2),
  total_cents bigint CHECK (total_cents >= 0),
  items       jsonb
);
