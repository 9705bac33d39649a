from neurofc.cli import main

main()
