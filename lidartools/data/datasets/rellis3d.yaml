title: RELLIS-3D
layout: sequences
label_set: rellis3d
sensor: os1-64
intensity_scale: 1
parent: Rellis-3D
folders:
  scans: os1_cloud_node_kitti_bin
  labels: os1_cloud_node_semantickitti_label_id
split_lists: {train: pt_train.lst, valid: pt_val.lst, test: pt_test.lst}
