UPDATE log SET released =
