from lidartools.cli.main import main

main()
