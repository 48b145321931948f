SELECT
    log.revision, log.key, log.flags, log.owner, log.at, log.sealed, log.body,
    old.revision, old.key, old.flags, old.owner, old.at, old.sealed, old.body
FROM log LEFT JOIN log AS old ON old.revision = log.previous
WHERE log.revision > $1 AND log.revision <= $2 AND substr(log.key, 1, length($3)) = $3
ORDER BY log.revision
LIMIT $4
