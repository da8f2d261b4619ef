pragma page_size = 512;
create table parts (sku text, site text, name text, weight_kg real, hazardous boolean, size json, checked_at timestamp);
insert into parts values
  ('0041', 'north', 'Hex bolt M8', 0.012, 0, '{"length_mm": 40}', '2024-05-02 10:00:00'),
  ('0107', 'north', 'Cutting oil', 4.5, 1, '{"litres": 5}', null),
  ('0230', 'south', 'Drive belt', 0.3, 0, '{"length_mm": 1200}', '2024-04-18 07:30:00');
