-- One row even when there is no change.
SELECT
    head.revision, head.compacted, head.forgotten,
    log.revision, log.key, log.flags, log.owner, log.at, log.sealed, log.body
FROM head LEFT JOIN log ON log.revision > $1
ORDER BY log.revision
