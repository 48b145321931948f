DELETE FROM files WHERE name = $1
