ALTER TABLE runs ADD COLUMN declaration JSON;
ALTER TABLE runs ADD COLUMN training_data VARCHAR;
ALTER TABLE runs ADD COLUMN metric_usage JSON DEFAULT '{}';
ALTER TABLE examples ADD COLUMN metadata JSON DEFAULT '{}';
UPDATE meta SET format = 2;
