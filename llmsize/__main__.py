from llmsize.cli.main import main

raise SystemExit(main())
