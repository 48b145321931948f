SELECT name, session, url, leaving FROM replicas ORDER BY name
