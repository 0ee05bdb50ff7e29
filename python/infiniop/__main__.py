import sys

from infiniop._command import main

sys.exit(main())
