SELECT revision FROM log
WHERE revision < $1 AND at BETWEEN $2 AND $3 AND (key = $4 OR owner = $4 OR key = $5)
ORDER BY revision DESC
LIMIT $6
