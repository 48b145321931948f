SELECT revision FROM log WHERE key = $1 ORDER BY abs(revision - $2) LIMIT 1
