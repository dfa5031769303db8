about: RELLIS-3D
family: rellis3d
rule: semantickitti
classes:
  grass: {ids: [3], color: [150, 240, 80]}
  tree: {ids: [4], color: [0, 175, 0]}
  pole: {ids: [5], color: [255, 240, 150]}
  water: {ids: [6], color: [30, 90, 200]}
  vehicle: {ids: [8], color: [100, 150, 245], dynamic: true}
  log: {ids: [15], color: [150, 90, 40]}
  person: {ids: [17], color: [255, 30, 30], dynamic: true}
  fence: {ids: [18], color: [255, 120, 50]}
  bush: {ids: [19], color: [29, 136, 0]}
  concrete: {ids: [23], color: [150, 140, 160]}
  barrier: {ids: [27], color: [199, 60, 39]}
  puddle: {ids: [31], color: [134, 220, 239]}
  mud: {ids: [33], color: [99, 66, 34]}
  rubble: {ids: [34], color: [103, 94, 125]}
ignore: [0, 1, 7, 9, 10, 12]
id_names:
  0: void
  1: dirt
  7: sky
  9: object
  10: asphalt
  12: building
maps:
  common:
    person: [person]
    vehicle: [vehicle]
    traffic-sign/pole: [pole]
    vegetation: [tree, bush]
    fence: [fence, barrier]
    building: [building]
    ground: [grass, dirt, asphalt, concrete, puddle, mud, rubble]
