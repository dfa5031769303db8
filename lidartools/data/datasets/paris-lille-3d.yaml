title: Paris-Lille-3D
label_set: paris-lille-3d
files: [training_10_classes/*.ply, test_10_classes/*.ply]
fields: {label: "class?"}
intensity_scale: 255
splits:
  test: ["*/test_10_classes/*"]
  train: ["*"]
