from pps_sync.cli import main

main()
