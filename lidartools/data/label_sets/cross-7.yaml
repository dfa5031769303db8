about: Seven classes of SemanticKITTI and nuScenes, as LiDOG (Saltori et al.) maps them
family: cross-7
classes:
  car: {ids: [1], color: [100, 150, 245], dynamic: true}
  person: {ids: [2], color: [255, 30, 30], dynamic: true}
  road: {ids: [3], color: [255, 0, 255]}
  sidewalk: {ids: [4], color: [75, 0, 75]}
  terrain: {ids: [5], color: [150, 240, 80]}
  manmade: {ids: [6], color: [255, 200, 0]}
  vegetation: {ids: [7], color: [0, 175, 0]}
ignore: [0]
maps:
  common:
    person: [person]
    vehicle: [car]
    vegetation: [vegetation]
    building: [manmade]
    ground: [road, sidewalk, terrain]
