UPDATE replicas SET leaving = $2, seen = extract(EPOCH FROM clock_timestamp()) * 1000
WHERE session = $1
RETURNING name
