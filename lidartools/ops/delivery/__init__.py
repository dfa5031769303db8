"""The ground that maps cover: its outline, area, voids and overlaps, and the odd tiles."""
