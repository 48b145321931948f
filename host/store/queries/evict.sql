DELETE FROM replicas WHERE seen < extract(EPOCH FROM clock_timestamp()) * 1000 - $1
