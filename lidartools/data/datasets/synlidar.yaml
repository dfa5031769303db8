title: SynLiDAR
layout: sequences
label_set: synlidar
sensor: hdl64e
intensity_scale: 1
synthetic: true
splits:
  train: ["*"]
