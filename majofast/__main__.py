from majofast.cli.main import main

main()
