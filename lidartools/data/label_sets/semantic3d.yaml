about: Semantic3D
family: semantic3d
rule: semantic3d
classes:
  man-made terrain: {ids: [1], color: [200, 200, 200]}
  natural terrain: {ids: [2], color: [0, 70, 0]}
  high vegetation: {ids: [3], color: [0, 255, 0]}
  low vegetation: {ids: [4], color: [255, 255, 0]}
  buildings: {ids: [5], color: [255, 0, 0]}
  hard scape: {ids: [6], color: [148, 0, 211]}
  scanning artefacts: {ids: [7], color: [0, 255, 255]}
  cars: {ids: [8], color: [255, 8, 127], dynamic: true}
ignore: [0]
id_names:
  0: unlabeled
maps:
  common:
    vehicle: [cars]
    vegetation: [high vegetation, low vegetation]
    building: [buildings]
    ground: [man-made terrain, natural terrain]
