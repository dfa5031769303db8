about: Toronto-3D
family: toronto3d
classes:
  road: {ids: [1], color: [150, 140, 160]}
  road marking: {ids: [2], color: [103, 94, 125]}
  natural: {ids: [3], color: [0, 175, 0]}
  building: {ids: [4], color: [255, 200, 0]}
  utility line: {ids: [5]}
  pole: {ids: [6], color: [255, 240, 150]}
  car: {ids: [7], color: [100, 150, 245], dynamic: true}
  fence: {ids: [8], color: [255, 120, 50]}
ignore: [0]
id_names:
  0: unclassified
maps:
  common:
    vehicle: [car]
    traffic-sign/pole: [pole]
    vegetation: [natural]
    fence: [fence]
    building: [building]
    ground: [road, road marking]
