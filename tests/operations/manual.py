"""The examples in the manual."""

import re

from ..services.machine import ROOT


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.S)
