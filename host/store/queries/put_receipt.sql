INSERT INTO receipts (key, at, note, body) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING
