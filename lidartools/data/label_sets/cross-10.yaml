about: Ten classes of SemanticKITTI and nuScenes, as TTYD (Michele et al.) maps them after Complete & Label
family: cross-10
classes:
  car: {ids: [1], color: [100, 150, 245], dynamic: true}
  bicycle: {ids: [2], color: [100, 230, 245], dynamic: true}
  motorcycle: {ids: [3], color: [30, 60, 150], dynamic: true}
  truck: {ids: [4], color: [80, 30, 180], dynamic: true}
  other-vehicle: {ids: [5], color: [0, 0, 255], dynamic: true}
  person: {ids: [6], color: [255, 30, 30], dynamic: true}
  road: {ids: [7], color: [255, 0, 255]}
  sidewalk: {ids: [8], color: [75, 0, 75]}
  terrain: {ids: [9], color: [150, 240, 80]}
  vegetation: {ids: [10], color: [0, 175, 0]}
ignore: [0]
maps:
  common:
    person: [person]
    vehicle: [car, truck, other-vehicle]
    vegetation: [vegetation]
    bicycle/motorcycle: [bicycle, motorcycle]
    ground: [road, sidewalk, terrain]
