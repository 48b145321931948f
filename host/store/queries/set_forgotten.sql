UPDATE head SET forgotten = CASE WHEN forgotten < ? THEN ? ELSE forgotten END
