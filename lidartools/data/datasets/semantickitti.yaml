title: SemanticKITTI
layout: sequences
label_set: semantickitti
sensor: hdl64e
parent: sequences
intensity_scale: 1
splits:
  train: [00, 01, 02, 03, 04, 05, 06, 07, 09, 10]
  valid: [08]
  test: [11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21]
