DELETE FROM log WHERE released <= ?
