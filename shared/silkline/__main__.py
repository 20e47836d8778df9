from silkline.cli.main import main

main()
