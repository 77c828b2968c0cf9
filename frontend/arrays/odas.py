"""An array from an ODAS configuration."""

import logging
from operator import index
from pathlib import Path

import libconf
import numpy as np

from frontend.errors import FrontendError, naming
from frontend.files import read_text
from frontend.spatial.geometry import MicrophoneArray

log = logging.getLogger(__name__)


def read_odas(path: Path) -> MicrophoneArray:
    """`general.mics` has the positions, and `mapping.map` their channels from 1, or 0 for none."""
    text = read_text(path)
    with naming(path):
        try:
            settings = libconf.loads(text, path.name, str(path.parent))
        except (libconf.ConfigParseError, RecursionError, ValueError) as error:
            raise FrontendError(f"not an ODAS configuration ({error})") from error
        try:
            positions = np.array([mic["mu"] for mic in settings["general"]["mics"]], float)
            links = [index(channel) for channel in settings["mapping"]["map"]]
            channels = index(settings.get("raw", {}).get("nChannels", max(links)))
        except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
            raise FrontendError(
                "expected general.mics = ({mu = (x, y, z);}, ...), "
                "and whole numbers in mapping.map and raw.nChannels"
            ) from error
        wiring = tuple(link - 1 for link in links if link)
        if len(links) != len(positions) or len(set(wiring)) < len(wiring):
            raise FrontendError(f"mapping.map must name {len(positions)} different channels")
        if not wiring or min(links) < 0 or max(links) > channels:
            raise FrontendError(f"mapping.map must name channels from 1 to {channels}")
        array = MicrophoneArray(positions[[link > 0 for link in links]], channels, wiring)
    if 0 in links:
        log.warning("%s: mapping.map counts from 1, so a microphone mapped to 0 is left out", path)
    return array
