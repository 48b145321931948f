INSERT INTO log (revision, key, previous, released, flags, owner, at, audit, sealed, body) VALUES
