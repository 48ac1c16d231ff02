from autoagent.cli.main import main

main()
