DELETE FROM replicas WHERE session = $1
