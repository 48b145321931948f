-- Held until the connection ends. The number is "setpoint" in ASCII.
SELECT pg_advisory_lock(8315180313263828596)
