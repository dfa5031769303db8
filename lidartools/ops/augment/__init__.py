"""New frames from recorded ones: each option of `augment` is a `Step`."""
