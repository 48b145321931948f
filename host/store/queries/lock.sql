-- Waits for the writer that has the head, and keeps the others waiting.
BEGIN; SELECT FROM head FOR UPDATE
