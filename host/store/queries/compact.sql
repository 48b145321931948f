DELETE FROM log WHERE released <= $1
