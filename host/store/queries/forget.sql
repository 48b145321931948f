DELETE FROM events WHERE revision <= ?
