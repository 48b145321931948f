UPDATE log SET released = ? WHERE revision IN
