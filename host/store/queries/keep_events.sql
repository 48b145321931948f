INSERT INTO events (revision, key, at, audit)
SELECT revision, key, at, audit FROM log WHERE released <= ?
ON CONFLICT DO NOTHING
