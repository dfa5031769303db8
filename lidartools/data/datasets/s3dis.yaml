title: S3DIS
layout: rooms
label_set: s3dis
columns: [x, y, z, red, green, blue]
splits:
  valid: [Area_5/*]
  train: ["*"]
