-- What replicas share beside the log. A store with one server keeps these in its data folder.
CREATE TABLE files (
    name TEXT PRIMARY KEY,
    at BIGINT NOT NULL,
    body BLOB NOT NULL
);

-- The servers that are running. Their heartbeats are here, so that being alive is not a revision.
CREATE TABLE replicas (
    -- Of its data folder.
    name TEXT PRIMARY KEY,
    -- New at each start, and after each eviction. A lease counts while its session is in this table.
    session TEXT NOT NULL,
    url TEXT NOT NULL,
    -- 1 once it is stopping.
    leaving BIGINT NOT NULL,
    -- Milliseconds since 1970, by the database's clock.
    seen BIGINT NOT NULL
);
