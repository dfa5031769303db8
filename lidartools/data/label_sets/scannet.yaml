about: ScanNet's 20 classes, in NYU40 ids
family: scannet
rule: scannet
classes:
  wall: {ids: [1], color: [255, 200, 0]}
  floor: {ids: [2], color: [150, 140, 160]}
  cabinet: {ids: [3], thing: true}
  bed: {ids: [4], thing: true}
  chair: {ids: [5], thing: true}
  sofa: {ids: [6], thing: true}
  table: {ids: [7], thing: true}
  door: {ids: [8], color: [190, 70, 70], thing: true}
  window: {ids: [9], color: [100, 200, 245], thing: true}
  bookshelf: {ids: [10], thing: true}
  picture: {ids: [11], thing: true}
  counter: {ids: [12], thing: true}
  desk: {ids: [14], thing: true}
  curtain: {ids: [16], thing: true}
  refrigerator: {ids: [24], thing: true}
  shower curtain: {ids: [28], thing: true}
  toilet: {ids: [33], thing: true}
  sink: {ids: [34], thing: true}
  bathtub: {ids: [36], thing: true}
  otherfurniture: {ids: [39], thing: true}
# 50 and 149 are no NYU40 ids, but three training scans have them.
ignore: [
  0, 13, 15, 17, 18, 19, 20, 21, 22, 23, 25, 26, 27, 29, 30, 31, 32, 35, 37, 38, 40, 50, 149
]
id_names:
  0: unannotated
maps:
  common:
    building: [wall, door, window]
    ground: [floor]
