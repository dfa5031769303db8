about: IGN's LiDAR HD, the airborne survey of France
family: asprs
sparse: true
classes:
  unclassified: {ids: [1], color: [200, 200, 200]}
  ground: {ids: [2], color: [170, 120, 70]}
  low vegetation: {ids: [3], color: [0, 175, 0]}
  medium vegetation: {ids: [4], color: [29, 136, 0]}
  high vegetation: {ids: [5], color: [0, 98, 41]}
  building: {ids: [6], color: [255, 200, 0]}
  water: {ids: [9], color: [30, 90, 200]}
  bridge deck: {ids: [17], color: [150, 110, 200]}
  permanent structure: {ids: [64], color: [230, 90, 40]}
  artefact: {ids: [65], color: [255, 40, 200]}
  virtual point: {ids: [66], color: [100, 230, 245]}
  other built: {ids: [67], color: [175, 0, 75]}
ignore: [0]
maps:
  common:
    vegetation: [low vegetation, medium vegetation, high vegetation]
    building: [building]
    ground: [ground]
