"""`--paste`: real objects, recorded again by the rays of another scan."""
