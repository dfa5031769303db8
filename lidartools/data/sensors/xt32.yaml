about: Hesai PandarXT-32. The beams are from correction/angle_correction in
  HesaiTechnology/HesaiLidar_SDK_2.0.
height: 32
width: 2000
fov_up: 15
fov_down: -16
beams: [
  15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0, -1, -2, -3, -4, -5, -6, -7, -8, -9, -10,
  -11, -12, -13, -14, -15, -16
]
