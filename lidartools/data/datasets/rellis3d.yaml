title: RELLIS-3D
layout: sequences
label_set: rellis3d
# Its scans span -16.4 to 17.0 degrees, though its own benchmark projects them with 22.5.
sensor: os1-64-gen1
intensity_scale: 1
parent: Rellis-3D
folders:
  scans: os1_cloud_node_kitti_bin
  labels: os1_cloud_node_semantickitti_label_id
split_lists: {train: pt_train.lst, valid: pt_val.lst, test: pt_test.lst}
