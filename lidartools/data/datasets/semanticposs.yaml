title: SemanticPOSS
layout: sequences
label_set: semanticposs
sensor: pandar40
parent: sequences
intensity_scale: 255
folders: {tags: tag}
# Authors differ: this is CENet's split, and CoSMix validates on 03.
splits:
  train: [00, 01, 03, 04, 05]
  valid: [02]
