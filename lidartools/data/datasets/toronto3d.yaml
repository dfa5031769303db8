title: Toronto-3D
label_set: toronto3d
files: ["L00[1-4].ply"]
fields: {label: scalar_Label}
intensity_scale: 255
splits:
  valid: [L002]
  train: ["*"]
