about: Ouster OS1-64 of later generations. Each unit carries its own beam table, so none is given.
height: 64
width: 2048
fov_up: 22.5
fov_down: -22.5
