"""The 3D view: `packing` makes records of points, `page` inlines them, and `js/` draws them."""
