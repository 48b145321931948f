INSERT INTO files (name, at, body) VALUES ($1, $2, $3)
ON CONFLICT (name) DO UPDATE SET at = $2, body = $3
