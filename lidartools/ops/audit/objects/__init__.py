"""Objects that are unlike their class, and instances that contradict themselves."""
