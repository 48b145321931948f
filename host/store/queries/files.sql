SELECT name FROM files WHERE substr(name, 1, length($1)) = $1 ORDER BY at, name
