-- One row. Writers lock it to number their revisions, so the log has no gaps and commits in order.
CREATE TABLE head (
    revision BIGINT NOT NULL,
    -- A watch may resume from this revision or a later one.
    compacted BIGINT NOT NULL,
    -- The events after this revision are all kept.
    forgotten BIGINT NOT NULL
);

INSERT INTO head VALUES (0, 0, 0);

-- Every change. The newest row of a key is its object, and its earlier unreleased rows are its history.
CREATE TABLE log (
    revision INTEGER PRIMARY KEY,
    -- Resource, namespace and name, with a space between.
    key TEXT NOT NULL,
    -- The key's row before this one. NULL for a create.
    previous BIGINT,
    -- The revision from which neither the object nor its history needs this row.
    released BIGINT,
    -- 1: a new generation. 2: has a status. 4: is being deleted. 8: is gone.
    flags BIGINT NOT NULL,
    owner TEXT,
    -- Milliseconds since 1970.
    at BIGINT NOT NULL,
    audit TEXT NOT NULL,
    sealed BLOB,
    body BLOB NOT NULL
);

CREATE INDEX log_by_release ON log (released);

-- Who did what, for the rows that compaction took from the log.
CREATE TABLE events (
    revision INTEGER PRIMARY KEY,
    key TEXT NOT NULL,
    at BIGINT NOT NULL,
    audit TEXT NOT NULL
);

-- The first answer to each idempotency key.
CREATE TABLE receipts (
    key TEXT PRIMARY KEY,
    at BIGINT NOT NULL,
    note TEXT NOT NULL,
    body BLOB NOT NULL
);

CREATE INDEX receipts_by_age ON receipts (at);

-- How far each reader of events has come. Moving one is not a revision.
CREATE TABLE cursors (
    name TEXT PRIMARY KEY,
    revision BIGINT NOT NULL
);
