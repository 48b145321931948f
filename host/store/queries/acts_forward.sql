SELECT revision, key, at, audit FROM log
WHERE revision > $1 AND at BETWEEN $2 AND $3 AND instr(key, $4) AND audit ->> 'action' != 'observed'
UNION ALL
SELECT revision, key, at, audit FROM events
WHERE revision > $1 AND at BETWEEN $2 AND $3 AND instr(key, $4) AND audit ->> 'action' != 'observed'
ORDER BY revision
LIMIT $5
