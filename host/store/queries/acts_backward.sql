SELECT revision, key, at, audit FROM log
WHERE revision < $1 AND at BETWEEN $2 AND $3 AND key LIKE $4 ESCAPE '\'
    AND audit NOT LIKE '%"action":"observed"%'
UNION ALL
SELECT revision, key, at, audit FROM events
WHERE revision < $1 AND at BETWEEN $2 AND $3 AND key LIKE $4 ESCAPE '\'
    AND audit NOT LIKE '%"action":"observed"%'
ORDER BY revision DESC
LIMIT $5
