-- If another writer has moved the head, this sets NULL, which fails the transaction.
UPDATE head SET revision = CASE revision WHEN ? THEN ? END
