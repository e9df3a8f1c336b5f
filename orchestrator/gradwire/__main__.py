from gradwire.cli import main

main()
