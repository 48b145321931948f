-- Times rise with revisions, so the start is found by halving, and nothing older is read.
WITH RECURSIVE halving (older, step) AS (
    SELECT CAST(0 AS BIGINT), CAST(1099511627776 AS BIGINT)
    UNION ALL
    SELECT
        CASE WHEN (SELECT at FROM log WHERE revision >= older + step ORDER BY revision LIMIT 1) < $2
        THEN older + step ELSE older END,
        step / 2
    FROM halving WHERE step > 0
)
SELECT revision FROM log
WHERE revision > (SELECT MAX(older) FROM halving) AND revision < $1
    AND at BETWEEN $2 AND $3 AND (key = $4 OR owner = $4 OR key = $5)
ORDER BY revision DESC
LIMIT $6
