UPDATE log SET released = ? WHERE revision IN (SELECT value FROM json_each(?))
