about: Hesai XT32M2X. The beams are from correction/angle_correction in
  HesaiTechnology/HesaiLidar_SDK_2.0.
height: 32
width: 2000
fov_up: 19.5
fov_down: -20.8
beams: [
  19.434, 18.13, 16.821, 15.527, 14.227, 12.925, 11.664, 10.364, 9.062, 7.76, 6.461, 5.162, 3.865,
  2.566, 1.274, -0.033, -1.34, -2.637, -3.937, -5.234, -6.53, -7.827, -9.126, -10.426, -11.72,
  -12.985, -14.275, -15.567, -16.86, -18.157, -19.451, -20.747
]
