"""What the scripts in tools/ share."""

from typing import Any

Json = dict[str, Any]
