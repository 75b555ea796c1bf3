"""Tables, their renderers and charts of arrays. Knows no model."""
