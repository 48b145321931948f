SELECT revision, key, at, audit FROM log
WHERE revision > $1 AND revision <= $2 AND key LIKE $3 ESCAPE '\'
UNION ALL
SELECT revision, key, at, audit FROM events
WHERE revision > $1 AND revision <= $2 AND key LIKE $3 ESCAPE '\'
ORDER BY revision
LIMIT $4
