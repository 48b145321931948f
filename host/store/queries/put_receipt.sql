INSERT INTO receipts (key, at, note, body) VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING
