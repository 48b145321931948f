SELECT now.revision, now.key, now.flags, now.owner, now.at, now.sealed, now.body, now.audit,
    was.revision, was.key, was.flags, was.owner, was.at, was.sealed, was.body
FROM log AS now LEFT JOIN log AS was ON was.revision = now.previous
WHERE now.revision = $1 AND (now.previous IS NULL OR was.revision IS NOT NULL)
