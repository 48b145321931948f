SELECT revision, compacted, forgotten FROM head
