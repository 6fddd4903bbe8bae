from crossreview_hooks.commands.main import main

main()
