UPDATE head SET revision = $1, compacted = $1
