UPDATE head SET compacted = CASE WHEN compacted < ? THEN ? ELSE compacted END
