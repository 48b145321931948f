SELECT max(revision)
FROM (SELECT revision, at FROM events ORDER BY revision LIMIT $2) AS oldest
WHERE at < $1
