about: Oakland 3-D's full table
family: oakland
sparse: true
classes:
  linear_misc: {ids: [1002]}
  surf_misc: {ids: [1003]}
  scatter_misc: {ids: [1004], color: [0, 175, 0]}
  artifact: {ids: [1005]}
  default_wire: {ids: [1100]}
  wire_bundle: {ids: [1101]}
  isolated_wire: {ids: [1102]}
  utility_pole: {ids: [1103], color: [255, 240, 150]}
  crossarm: {ids: [1104]}
  support_wire: {ids: [1105]}
  support_pole: {ids: [1106], color: [199, 162, 93]}
  lamp_support: {ids: [1107], color: [117, 143, 50]}
  transformer: {ids: [1108]}
  fire_hydrant: {ids: [1109]}
  post: {ids: [1110], color: [255, 103, 58]}
  sign: {ids: [1111], color: [75, 199, 22]}
  pylon: {ids: [1112], color: [143, 0, 28]}
  bench: {ids: [1113]}
  lamp: {ids: [1114]}
  traffic_lights: {ids: [1115], color: [0, 255, 30]}
  traffic_lights_support: {ids: [1116], color: [199, 0, 122]}
  garbage: {ids: [1117]}
  crosswalk_light: {ids: [1118], color: [0, 143, 77]}
  parking_meter: {ids: [1119]}
  load_bearing: {ids: [1200], color: [150, 140, 160]}
  cliff: {ids: [1201]}
  ground: {ids: [1202], color: [103, 94, 125]}
  paved_road: {ids: [1203], color: [87, 57, 90]}
  trail: {ids: [1204], color: [82, 92, 160]}
  curb: {ids: [1205], color: [125, 49, 99]}
  walkway: {ids: [1206], color: [25, 60, 90]}
  guardrail: {ids: [1207], color: [255, 120, 50]}
  foliage: {ids: [1300], color: [29, 136, 0]}
  grass: {ids: [1301], color: [160, 25, 57]}
  small_trunk: {ids: [1302], color: [135, 60, 0]}
  large_trunk: {ids: [1303], color: [105, 25, 0]}
  thin_branch: {ids: [1304], color: [0, 98, 41]}
  thick_branch: {ids: [1305], color: [110, 175, 0]}
  shrub: {ids: [1306], color: [0, 136, 115]}
  facade: {ids: [1400], color: [255, 200, 0]}
  wall: {ids: [1401], color: [199, 114, 0]}
  stairs: {ids: [1402]}
  door: {ids: [1403], color: [114, 143, 0]}
  window: {ids: [1404], color: [255, 39, 0]}
  chimney: {ids: [1405], color: [75, 199, 0]}
  roof: {ids: [1406], color: [143, 0, 38]}
  chainlinkfence: {ids: [1407], color: [199, 60, 39]}
  fence: {ids: [1408], color: [143, 115, 28]}
  gate: {ids: [1409], color: [255, 50, 109]}
  ceiling: {ids: [1410], color: [0, 255, 11]}
  facade_ledge: {ids: [1411], color: [199, 0, 136]}
  column: {ids: [1412], color: [0, 143, 66]}
  mailbox: {ids: [1413]}
  human: {ids: [1500], color: [255, 30, 30], dynamic: true}
  vehicle: {ids: [1501], color: [100, 150, 245], dynamic: true}
  rock: {ids: [1600]}
  concertina_wire: {ids: [1601]}
ignore: [1000, 1001]
id_names:
  1000: to_label
  1001: undet
maps:
  common:
    person: [human]
    vehicle: [vehicle]
    traffic-sign/pole: [
      utility_pole, support_pole, lamp_support, post, sign, pylon, traffic_lights,
      traffic_lights_support, crosswalk_light
    ]
    trunk: [small_trunk, large_trunk]
    vegetation: [scatter_misc, foliage, thin_branch, thick_branch, shrub]
    fence: [guardrail, chainlinkfence, fence, gate]
    building: [facade, wall, door, window, chimney, roof, ceiling, facade_ledge, column]
    ground: [load_bearing, ground, paved_road, trail, curb, walkway, grass]
