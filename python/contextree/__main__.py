"""`python -m contextree`."""

import sys

from contextree._cli import main

sys.exit(main())
