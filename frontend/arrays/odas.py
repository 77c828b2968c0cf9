"""An array from an ODAS configuration."""

from pathlib import Path

import libconf
import numpy as np

from frontend.errors import FrontendError, naming
from frontend.files import read_text
from frontend.spatial.geometry import MicrophoneArray


def read_odas(path: Path) -> MicrophoneArray:
    """`general.mics` has the positions, and `mapping.map` their channels, counted from 1."""
    text = read_text(path)
    with naming(path):
        try:
            settings = libconf.loads(text, path.name, str(path.parent))
        except (libconf.ConfigParseError, RecursionError) as error:
            raise FrontendError(f"not an ODAS configuration ({error})") from error
        try:
            positions = np.array([mic["mu"] for mic in settings["general"]["mics"]], float)
            wiring = tuple(int(channel) - 1 for channel in settings["mapping"]["map"])
            channels = int(settings.get("raw", {}).get("nChannels", max(wiring) + 1))
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise FrontendError(
                "expected general.mics = ({mu = (x, y, z);}, ...), and numbers in mapping.map"
            ) from error
        if len(wiring) != len(positions) or len(set(wiring)) < len(wiring):
            raise FrontendError(f"mapping.map must name {len(positions)} different channels")
        if min(wiring) < 0 or max(wiring) >= channels:
            raise FrontendError(f"mapping.map must name channels from 1 to {channels}")
        return MicrophoneArray(positions, channels, wiring)
