about: Ouster OS1-32. Units are calibrated one by one; the beams are those of
  2_0_rc2_os-992011000121-32U0_legacy.json in the tests of ouster-lidar/ouster-sdk.
height: 32
width: 1024
fov_up: 20.6
fov_down: -21.5
beams: [
  20.548, 19.292, 18.017, 16.724, 15.414, 14.088, 12.747, 11.391, 10.022, 8.641, 7.249, 5.847,
  4.438, 3.022, 1.601, 0.178, -1.245, -2.667, -4.084, -5.496, -6.899, -8.294, -9.678, -11.05,
  -12.409, -13.754, -15.084, -16.398, -17.695, -18.975, -20.236, -21.476
]
