UPDATE head SET forgotten = $1 WHERE forgotten < $1
