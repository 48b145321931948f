DELETE FROM receipts WHERE at < $1
