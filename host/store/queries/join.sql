-- With $4 = 1, it takes the place of any earlier session of this name.
INSERT INTO replicas (name, session, url, leaving, seen)
VALUES ($1, $2, $3, 0, extract(EPOCH FROM clock_timestamp()) * 1000)
ON CONFLICT (name) DO UPDATE SET session = $2, url = $3, leaving = 0, seen = excluded.seen
WHERE $4 = 1 OR replicas.session = $2
RETURNING name
