"""`python -m motionctrl`."""

import sys

from motionctrl.cli import main

sys.exit(main())
