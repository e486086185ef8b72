-- Embed the rules of rules.xlsx in a database, through the view in shipping.sql: sqlite3 < app.sql
CREATE TABLE parcels (country TEXT, kg REAL, express BOOLEAN);
INSERT INTO parcels VALUES ('DE', 2, FALSE), ('JP', 5, TRUE), ('DE', NULL, FALSE);

.read shipping.sql

SELECT COALESCE(prediction_carrier || printf(' %.2f', prediction_fee), 'no match') FROM quotes;
