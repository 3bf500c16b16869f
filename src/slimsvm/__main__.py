from slimsvm.cli import main

main()
