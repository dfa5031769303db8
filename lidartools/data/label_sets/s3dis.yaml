about: S3DIS
family: s3dis
classes:
  ceiling: {ids: [0], color: [120, 200, 120]}
  floor: {ids: [1], color: [150, 140, 160]}
  wall: {ids: [2], color: [255, 200, 0]}
  beam: {ids: [3], color: [200, 120, 40]}
  column: {ids: [4], color: [140, 90, 200]}
  window: {ids: [5], color: [100, 200, 245]}
  door: {ids: [6], color: [190, 70, 70]}
  table: {ids: [7], thing: true}
  chair: {ids: [8], thing: true}
  sofa: {ids: [9], thing: true}
  bookcase: {ids: [10], thing: true}
  board: {ids: [11], thing: true}
  clutter: {ids: [12]}
maps:
  common:
    building: [ceiling, wall, beam, column, window, door]
    ground: [floor]
