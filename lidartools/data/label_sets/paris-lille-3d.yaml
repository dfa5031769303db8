about: Paris-Lille-3D's ten-class release
family: paris-lille-3d
classes:
  ground: {ids: [1], color: [150, 140, 160]}
  building: {ids: [2], color: [255, 200, 0]}
  pole: {ids: [3], color: [255, 240, 150]}
  bollard: {ids: [4], color: [199, 162, 93]}
  trash can: {ids: [5]}
  barrier: {ids: [6], color: [255, 120, 50]}
  pedestrian: {ids: [7], color: [255, 30, 30], dynamic: true}
  car: {ids: [8], color: [100, 150, 245], dynamic: true}
  natural: {ids: [9], color: [0, 175, 0]}
ignore: [0]
id_names:
  0: unclassified
maps:
  common:
    person: [pedestrian]
    vehicle: [car]
    traffic-sign/pole: [pole, bollard]
    vegetation: [natural]
    fence: [barrier]
    building: [building]
    ground: [ground]
