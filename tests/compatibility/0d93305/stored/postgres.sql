CREATE TABLE fixture_name.deduplicated (
    n integer
);
CREATE TABLE fixture_name.exact (
    n integer
);
CREATE TABLE fixture_name.kafka_consumer_lag_snapshots (
    captured_at timestamp with time zone NOT NULL,
    topic text NOT NULL,
    partition integer NOT NULL,
    group_id text NOT NULL,
    latest_offset bigint NOT NULL,
    committed_offset bigint
);
COMMENT ON TABLE fixture_name.kafka_consumer_lag_snapshots IS 'Penstock lag snapshots, format version 1';
CREATE TABLE fixture_name.penstock_offsets (
    group_id text NOT NULL,
    sink text NOT NULL,
    topic text NOT NULL,
    partition integer NOT NULL,
    format_version integer NOT NULL,
    fence bigint NOT NULL,
    next_offset bigint NOT NULL,
    last_record_offset bigint DEFAULT '-1'::integer NOT NULL,
    last_record_hash text DEFAULT ''::text NOT NULL,
    updated_at timestamp with time zone DEFAULT now() NOT NULL
);
CREATE TABLE fixture_name.penstock_processed (
    group_id text NOT NULL,
    sink text NOT NULL,
    id text NOT NULL,
    part text NOT NULL,
    format_version integer DEFAULT 1 NOT NULL,
    processed_at timestamp with time zone DEFAULT now() NOT NULL
);
CREATE TABLE fixture_name.penstock_replayed (
    group_id text NOT NULL,
    sink text NOT NULL,
    topic text NOT NULL,
    partition integer NOT NULL,
    record_offset bigint NOT NULL,
    item text NOT NULL,
    format_version integer DEFAULT 1 NOT NULL,
    replayed_at timestamp with time zone DEFAULT now() NOT NULL
);
INSERT INTO fixture_name.deduplicated VALUES (0);
INSERT INTO fixture_name.deduplicated VALUES (2);
INSERT INTO fixture_name.deduplicated VALUES (4);
INSERT INTO fixture_name.deduplicated VALUES (6);
INSERT INTO fixture_name.deduplicated VALUES (8);
INSERT INTO fixture_name.deduplicated VALUES (10);
INSERT INTO fixture_name.deduplicated VALUES (12);
INSERT INTO fixture_name.deduplicated VALUES (14);
INSERT INTO fixture_name.deduplicated VALUES (16);
INSERT INTO fixture_name.deduplicated VALUES (18);
INSERT INTO fixture_name.deduplicated VALUES (1);
INSERT INTO fixture_name.deduplicated VALUES (3);
INSERT INTO fixture_name.deduplicated VALUES (7);
INSERT INTO fixture_name.deduplicated VALUES (1007);
INSERT INTO fixture_name.deduplicated VALUES (9);
INSERT INTO fixture_name.deduplicated VALUES (11);
INSERT INTO fixture_name.deduplicated VALUES (13);
INSERT INTO fixture_name.deduplicated VALUES (17);
INSERT INTO fixture_name.deduplicated VALUES (1017);
INSERT INTO fixture_name.deduplicated VALUES (19);
INSERT INTO fixture_name.deduplicated VALUES (5);
INSERT INTO fixture_name.deduplicated VALUES (20);
INSERT INTO fixture_name.deduplicated VALUES (22);
INSERT INTO fixture_name.deduplicated VALUES (24);
INSERT INTO fixture_name.deduplicated VALUES (26);
INSERT INTO fixture_name.deduplicated VALUES (28);
INSERT INTO fixture_name.deduplicated VALUES (21);
INSERT INTO fixture_name.deduplicated VALUES (23);
INSERT INTO fixture_name.deduplicated VALUES (25);
INSERT INTO fixture_name.deduplicated VALUES (27);
INSERT INTO fixture_name.deduplicated VALUES (1027);
INSERT INTO fixture_name.deduplicated VALUES (29);
INSERT INTO fixture_name.exact VALUES (0);
INSERT INTO fixture_name.exact VALUES (2);
INSERT INTO fixture_name.exact VALUES (4);
INSERT INTO fixture_name.exact VALUES (6);
INSERT INTO fixture_name.exact VALUES (8);
INSERT INTO fixture_name.exact VALUES (10);
INSERT INTO fixture_name.exact VALUES (12);
INSERT INTO fixture_name.exact VALUES (14);
INSERT INTO fixture_name.exact VALUES (16);
INSERT INTO fixture_name.exact VALUES (18);
INSERT INTO fixture_name.exact VALUES (1);
INSERT INTO fixture_name.exact VALUES (7);
INSERT INTO fixture_name.exact VALUES (9);
INSERT INTO fixture_name.exact VALUES (11);
INSERT INTO fixture_name.exact VALUES (17);
INSERT INTO fixture_name.exact VALUES (19);
INSERT INTO fixture_name.exact VALUES (5);
INSERT INTO fixture_name.exact VALUES (20);
INSERT INTO fixture_name.exact VALUES (22);
INSERT INTO fixture_name.exact VALUES (24);
INSERT INTO fixture_name.exact VALUES (26);
INSERT INTO fixture_name.exact VALUES (28);
INSERT INTO fixture_name.exact VALUES (21);
INSERT INTO fixture_name.exact VALUES (23);
INSERT INTO fixture_name.exact VALUES (25);
INSERT INTO fixture_name.exact VALUES (27);
INSERT INTO fixture_name.exact VALUES (1027);
INSERT INTO fixture_name.exact VALUES (29);
INSERT INTO fixture_name.kafka_consumer_lag_snapshots VALUES ('2026-12-27 02:39:14.727-05', 'fixture_name', 0, 'fixture_name', 11, 0);
INSERT INTO fixture_name.kafka_consumer_lag_snapshots VALUES ('2026-12-27 02:39:14.727-05', 'fixture_name', 1, 'fixture_name', 10, 0);
INSERT INTO fixture_name.kafka_consumer_lag_snapshots VALUES ('2026-12-27 02:39:14.911-05', 'fixture_name', 0, 'fixture_name', 11, 0);
INSERT INTO fixture_name.kafka_consumer_lag_snapshots VALUES ('2026-12-27 02:39:14.911-05', 'fixture_name', 1, 'fixture_name', 10, 0);
INSERT INTO fixture_name.kafka_consumer_lag_snapshots VALUES ('2026-12-27 02:39:15.091-05', 'fixture_name', 0, 'fixture_name', 11, 0);
INSERT INTO fixture_name.kafka_consumer_lag_snapshots VALUES ('2026-12-27 02:39:15.091-05', 'fixture_name', 1, 'fixture_name', 10, 0);
INSERT INTO fixture_name.kafka_consumer_lag_snapshots VALUES ('2026-12-27 02:39:15.295-05', 'fixture_name', 0, 'fixture_name', 11, 11);
INSERT INTO fixture_name.kafka_consumer_lag_snapshots VALUES ('2026-12-27 02:39:15.295-05', 'fixture_name', 1, 'fixture_name', 10, 10);
INSERT INTO fixture_name.kafka_consumer_lag_snapshots VALUES ('2026-12-27 02:39:15.493-05', 'fixture_name', 0, 'fixture_name', 11, 11);
INSERT INTO fixture_name.kafka_consumer_lag_snapshots VALUES ('2026-12-27 02:39:15.493-05', 'fixture_name', 1, 'fixture_name', 10, 10);
INSERT INTO fixture_name.kafka_consumer_lag_snapshots VALUES ('2026-12-27 02:39:15.72-05', 'fixture_name', 0, 'fixture_name', 11, 11);
INSERT INTO fixture_name.kafka_consumer_lag_snapshots VALUES ('2026-12-27 02:39:15.72-05', 'fixture_name', 1, 'fixture_name', 10, 10);
INSERT INTO fixture_name.kafka_consumer_lag_snapshots VALUES ('2026-12-27 02:39:15.907-05', 'fixture_name', 0, 'fixture_name', 11, 11);
INSERT INTO fixture_name.kafka_consumer_lag_snapshots VALUES ('2026-12-27 02:39:15.907-05', 'fixture_name', 1, 'fixture_name', 10, 10);
INSERT INTO fixture_name.kafka_consumer_lag_snapshots VALUES ('2026-12-27 02:39:16.097-05', 'fixture_name', 0, 'fixture_name', 11, 11);
INSERT INTO fixture_name.kafka_consumer_lag_snapshots VALUES ('2026-12-27 02:39:16.097-05', 'fixture_name', 1, 'fixture_name', 10, 10);
INSERT INTO fixture_name.kafka_consumer_lag_snapshots VALUES ('2026-12-27 02:39:16.319-05', 'fixture_name', 0, 'fixture_name', 11, 11);
INSERT INTO fixture_name.kafka_consumer_lag_snapshots VALUES ('2026-12-27 02:39:16.319-05', 'fixture_name', 1, 'fixture_name', 10, 10);
INSERT INTO fixture_name.kafka_consumer_lag_snapshots VALUES ('2026-12-27 02:39:16.527-05', 'fixture_name', 0, 'fixture_name', 11, 11);
INSERT INTO fixture_name.kafka_consumer_lag_snapshots VALUES ('2026-12-27 02:39:16.527-05', 'fixture_name', 1, 'fixture_name', 10, 10);
INSERT INTO fixture_name.kafka_consumer_lag_snapshots VALUES ('2026-12-27 02:39:16.747-05', 'fixture_name', 0, 'fixture_name', 11, 11);
INSERT INTO fixture_name.kafka_consumer_lag_snapshots VALUES ('2026-12-27 02:39:16.747-05', 'fixture_name', 1, 'fixture_name', 10, 10);
INSERT INTO fixture_name.kafka_consumer_lag_snapshots VALUES ('2026-12-27 02:39:16.926-05', 'fixture_name', 0, 'fixture_name', 11, 11);
INSERT INTO fixture_name.kafka_consumer_lag_snapshots VALUES ('2026-12-27 02:39:16.926-05', 'fixture_name', 1, 'fixture_name', 10, 10);
INSERT INTO fixture_name.kafka_consumer_lag_snapshots VALUES ('2026-12-27 02:39:20.79-05', 'fixture_name', 0, 'fixture_name', 16, 11);
INSERT INTO fixture_name.kafka_consumer_lag_snapshots VALUES ('2026-12-27 02:39:20.79-05', 'fixture_name', 1, 'fixture_name', 15, 10);
INSERT INTO fixture_name.kafka_consumer_lag_snapshots VALUES ('2026-12-27 02:39:20.958-05', 'fixture_name', 0, 'fixture_name', 16, 11);
INSERT INTO fixture_name.kafka_consumer_lag_snapshots VALUES ('2026-12-27 02:39:20.958-05', 'fixture_name', 1, 'fixture_name', 15, 10);
INSERT INTO fixture_name.penstock_offsets VALUES ('fixture_name', 'db', 'fixture_name', 0, 1, 2, 16, 15, '7ebcda2313a3ec5c', '2026-12-27 02:39:20.121733-05');
INSERT INTO fixture_name.penstock_offsets VALUES ('fixture_name', 'db', 'fixture_name', 1, 1, 2, 15, 14, '1922d056e722d630', '2026-12-27 02:39:20.121733-05');
INSERT INTO fixture_name.penstock_processed VALUES ('fixture_name', 'events', '0', '', 1, '2026-12-27 02:39:14.218608-05');
INSERT INTO fixture_name.penstock_processed VALUES ('fixture_name', 'events', '1', '', 1, '2026-12-27 02:39:14.218608-05');
INSERT INTO fixture_name.penstock_processed VALUES ('fixture_name', 'events', '10', '', 1, '2026-12-27 02:39:14.218608-05');
INSERT INTO fixture_name.penstock_processed VALUES ('fixture_name', 'events', '1007', '2', 1, '2026-12-27 02:39:14.218608-05');
INSERT INTO fixture_name.penstock_processed VALUES ('fixture_name', 'events', '1017', '2', 1, '2026-12-27 02:39:14.218608-05');
INSERT INTO fixture_name.penstock_processed VALUES ('fixture_name', 'events', '11', '', 1, '2026-12-27 02:39:14.218608-05');
INSERT INTO fixture_name.penstock_processed VALUES ('fixture_name', 'events', '12', '', 1, '2026-12-27 02:39:14.218608-05');
INSERT INTO fixture_name.penstock_processed VALUES ('fixture_name', 'events', '13', '', 1, '2026-12-27 02:39:14.218608-05');
INSERT INTO fixture_name.penstock_processed VALUES ('fixture_name', 'events', '14', '', 1, '2026-12-27 02:39:14.218608-05');
INSERT INTO fixture_name.penstock_processed VALUES ('fixture_name', 'events', '16', '', 1, '2026-12-27 02:39:14.218608-05');
INSERT INTO fixture_name.penstock_processed VALUES ('fixture_name', 'events', '17', '1', 1, '2026-12-27 02:39:14.218608-05');
INSERT INTO fixture_name.penstock_processed VALUES ('fixture_name', 'events', '18', '', 1, '2026-12-27 02:39:14.218608-05');
INSERT INTO fixture_name.penstock_processed VALUES ('fixture_name', 'events', '19', '', 1, '2026-12-27 02:39:14.218608-05');
INSERT INTO fixture_name.penstock_processed VALUES ('fixture_name', 'events', '2', '', 1, '2026-12-27 02:39:14.218608-05');
INSERT INTO fixture_name.penstock_processed VALUES ('fixture_name', 'events', '3', '', 1, '2026-12-27 02:39:14.218608-05');
INSERT INTO fixture_name.penstock_processed VALUES ('fixture_name', 'events', '4', '', 1, '2026-12-27 02:39:14.218608-05');
INSERT INTO fixture_name.penstock_processed VALUES ('fixture_name', 'events', '6', '', 1, '2026-12-27 02:39:14.218608-05');
INSERT INTO fixture_name.penstock_processed VALUES ('fixture_name', 'events', '7', '1', 1, '2026-12-27 02:39:14.218608-05');
INSERT INTO fixture_name.penstock_processed VALUES ('fixture_name', 'events', '8', '', 1, '2026-12-27 02:39:14.218608-05');
INSERT INTO fixture_name.penstock_processed VALUES ('fixture_name', 'events', '9', '', 1, '2026-12-27 02:39:14.218608-05');
INSERT INTO fixture_name.penstock_processed VALUES ('fixture_name', 'events', '5', '', 1, '2026-12-27 02:39:19.026087-05');
INSERT INTO fixture_name.penstock_processed VALUES ('fixture_name', 'events', '1027', '2', 1, '2026-12-27 02:39:20.12215-05');
INSERT INTO fixture_name.penstock_processed VALUES ('fixture_name', 'events', '20', '', 1, '2026-12-27 02:39:20.12215-05');
INSERT INTO fixture_name.penstock_processed VALUES ('fixture_name', 'events', '21', '', 1, '2026-12-27 02:39:20.12215-05');
INSERT INTO fixture_name.penstock_processed VALUES ('fixture_name', 'events', '22', '', 1, '2026-12-27 02:39:20.12215-05');
INSERT INTO fixture_name.penstock_processed VALUES ('fixture_name', 'events', '23', '', 1, '2026-12-27 02:39:20.12215-05');
INSERT INTO fixture_name.penstock_processed VALUES ('fixture_name', 'events', '24', '', 1, '2026-12-27 02:39:20.12215-05');
INSERT INTO fixture_name.penstock_processed VALUES ('fixture_name', 'events', '25', '', 1, '2026-12-27 02:39:20.12215-05');
INSERT INTO fixture_name.penstock_processed VALUES ('fixture_name', 'events', '26', '', 1, '2026-12-27 02:39:20.12215-05');
INSERT INTO fixture_name.penstock_processed VALUES ('fixture_name', 'events', '27', '1', 1, '2026-12-27 02:39:20.12215-05');
INSERT INTO fixture_name.penstock_processed VALUES ('fixture_name', 'events', '28', '', 1, '2026-12-27 02:39:20.12215-05');
INSERT INTO fixture_name.penstock_processed VALUES ('fixture_name', 'events', '29', '', 1, '2026-12-27 02:39:20.12215-05');
INSERT INTO fixture_name.penstock_replayed VALUES ('fixture_name', 'db', 'fixture_name', 1, 2, '7b7e7a9c32226cbb/', 1, '2026-12-27 02:39:18.96629-05');
ALTER TABLE ONLY fixture_name.penstock_offsets
    ADD CONSTRAINT penstock_offsets_pkey PRIMARY KEY (group_id, sink, topic, partition);
ALTER TABLE ONLY fixture_name.penstock_processed
    ADD CONSTRAINT penstock_processed_pkey PRIMARY KEY (group_id, sink, id, part);
ALTER TABLE ONLY fixture_name.penstock_replayed
    ADD CONSTRAINT penstock_replayed_pkey PRIMARY KEY (group_id, sink, topic, partition, record_offset, item);
CREATE INDEX penstock_processed_age ON fixture_name.penstock_processed USING btree (group_id, sink, processed_at);
