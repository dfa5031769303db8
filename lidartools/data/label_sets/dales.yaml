about: DALES, whose ids are not ASPRS codes
family: dales
classes:
  ground: {ids: [1], color: [150, 140, 160]}
  vegetation: {ids: [2], color: [0, 175, 0]}
  cars: {ids: [3], color: [100, 150, 245], dynamic: true}
  trucks: {ids: [4], color: [78, 141, 191], dynamic: true}
  power lines: {ids: [5]}
  fences: {ids: [6], color: [255, 120, 50]}
  poles: {ids: [7], color: [255, 240, 150]}
  buildings: {ids: [8], color: [255, 200, 0]}
ignore: [0]
id_names:
  0: unknown
maps:
  common:
    vehicle: [cars, trucks]
    traffic-sign/pole: [poles]
    vegetation: [vegetation]
    fence: [fences]
    building: [buildings]
    ground: [ground]
