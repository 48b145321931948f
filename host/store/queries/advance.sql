UPDATE head SET revision = $2 WHERE revision = $1
