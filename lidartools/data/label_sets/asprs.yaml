about: ASPRS classes for LAS. Codes without a name are classes too.
family: asprs
open_up_to: 255
sparse: true
classes:
  unclassified: {ids: [1], color: [200, 200, 200]}
  ground: {ids: [2], color: [170, 120, 70]}
  low vegetation: {ids: [3], color: [0, 175, 0]}
  medium vegetation: {ids: [4], color: [29, 136, 0]}
  high vegetation: {ids: [5], color: [0, 98, 41]}
  building: {ids: [6], color: [255, 200, 0]}
  low point: {ids: [7]}
  model key point: {ids: [8], color: [150, 140, 160]}
  water: {ids: [9], color: [30, 90, 200]}
  rail: {ids: [10]}
  road surface: {ids: [11], color: [103, 94, 125]}
  overlap: {ids: [12]}
  wire guard: {ids: [13]}
  wire conductor: {ids: [14]}
  transmission tower: {ids: [15]}
  wire connector: {ids: [16]}
  bridge deck: {ids: [17]}
  high noise: {ids: [18]}
  overhead structure: {ids: [19]}
  ignored ground: {ids: [20], color: [87, 57, 90]}
  snow: {ids: [21]}
  temporal exclusion: {ids: [22]}
ignore: [0]
id_names:
  0: never classified
maps:
  common:
    vegetation: [low vegetation, medium vegetation, high vegetation]
    building: [building]
    ground: [ground, model key point, road surface, ignored ground]
