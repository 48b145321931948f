SELECT note, body FROM receipts WHERE key = $1
