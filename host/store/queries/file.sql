SELECT body FROM files WHERE name = $1
