title: SensatUrban
label_set: sensaturban
files: [birmingham_block_*.ply, cambridge_block_*.ply]
byte_predictions: true
fields: {label: "class?"}
splits:
  valid: ["birmingham_block_[15]", cambridge_block_7, cambridge_block_10]
  test: ["birmingham_block_[28]", "cambridge_block_1[56]", "cambridge_block_2[27]"]
  train: ["*"]
