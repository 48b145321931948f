UPDATE head SET compacted = $1
