"""ROS bags: the files that hold messages, and the clouds and transforms in them."""
