SELECT revision, key, flags, owner, at, sealed, body, audit
FROM log
WHERE revision = $1
