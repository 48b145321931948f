SELECT revision, key, flags, owner, at, sealed, body
FROM log
WHERE released IS NULL
ORDER BY revision
