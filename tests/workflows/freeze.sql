-- Refuses every write of a Run once one step is stored in one phase, so that the server stands just there.
CREATE TABLE frozen (step INTEGER, phase TEXT);
INSERT INTO frozen VALUES (0, 'Pending');

CREATE TRIGGER freeze BEFORE INSERT ON log
WHEN NEW.key LIKE 'runs %' AND EXISTS (
    SELECT 1 FROM frozen, log
    WHERE log.revision = NEW.previous
      AND json_extract(CAST(log.body AS TEXT), '$.status.steps[' || frozen.step || '].phase') = frozen.phase
)
BEGIN
    SELECT RAISE(ABORT, 'the Run is frozen');
END;
