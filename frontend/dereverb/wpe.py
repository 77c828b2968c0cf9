"""Weighted prediction error: what the past of all channels predicts of a frame is a late echo."""

from frontend.signal.bands import power
from frontend.signal.compute import Tensor, in_parts, like, namespace, windows
from frontend.signal.matrices import adjoint, inverse_root, loaded, solve_positive

_NUMBERS_AT_ONCE = 1_500_000
_WHITENING_LOAD = 1e-5
_LEAST_POWER = 1e-10


def wpe(
    spectrum: Tensor,
    taps: int,
    delay: int,
    iterations: int = 1,
    variance: Tensor = None,
    loading: float = 1e-6,
) -> Tensor:
    """`spectrum` less its prediction from `taps` frames that end `delay` frames earlier.

    Each frame counts by the inverse of `variance`, the `(freq, frame)` power of the speech that is
    wanted. By default that is the input's power; every further iteration takes the last output's.
    """
    xp, (_, channels, frames) = namespace(spectrum), spectrum.shape
    variance = power(spectrum).mean(1) if variance is None else variance

    def dereverberate(bins: slice) -> Tensor:
        own, weights, scale = spectrum[bins], _weights(variance[bins]), 1.0
        # Close microphones are so alike that single precision needs the past to be whitened. That
        # changes the filter, but not what it predicts. For a pure tone, even this covariance is
        # indefinite in single precision.
        exact = xp.asarray(own * xp.sqrt(weights)[:, None], dtype=xp.complex128)
        whitener = inverse_root(loaded(exact @ adjoint(exact), _WHITENING_LOAD))
        stack = _stack(own, like(whitener, own) @ own, taps, delay)
        present = stack[:, :, -channels:]
        # Each iteration predicts what the last one left, which comes to the same and rounds less.
        # The stack stays weighted throughout, which saves a copy.
        for remaining in reversed(range(iterations)):
            wanted = xp.sqrt(weights)[:, None, None]
            stack *= wanted / scale
            present -= _prediction(stack, channels, loading)
            residual, scale = present / wanted, wanted
            if remaining:
                weights = _weights((residual * residual).sum((1, 2)))
        return residual[:, 0] + 1j * residual[:, 1]

    size = max(1, _NUMBERS_AT_ONCE // (2 * (taps + 1) * channels * frames))
    return in_parts(dereverberate, spectrum, size)


def _weights(variance: Tensor) -> Tensor:
    """Inverse powers, on a scale at which the loudest frame has 1."""
    peak = namespace(variance).amax(variance, 1)[:, None]
    return 1 / (variance / (peak + (peak == 0))).clip(_LEAST_POWER, 1)


def _stack(present: Tensor, past: Tensor, taps: int, delay: int) -> Tensor:
    """`(freq, part, row, frame)`: real and imaginary parts of every tap, then of the present."""
    xp, (bins, channels, frames) = namespace(present), present.shape
    kind = {"dtype": present.real.dtype, "device": present.device}
    padded = xp.zeros((bins, 2, channels, taps + delay - 1 + frames), **kind)
    stack = xp.empty((bins, 2, taps + 1, channels, frames), **kind)
    padded[:, 0, :, -frames:], padded[:, 1, :, -frames:] = past.real, past.imag
    stack[:, :, :taps] = windows(padded, frames)[:, :, :, :taps].swapaxes(2, 3)
    stack[:, 0, taps], stack[:, 1, taps] = present.real, present.imag
    return stack.reshape(bins, 2, -1, frames)


def prediction_filter(covariance: Tensor, channels: int, loading: float) -> Tensor:
    """`(freq, channel, row)`, from the past's `covariance` with itself and then the present."""
    past, present = covariance[..., :-channels], covariance[..., -channels:]
    return adjoint(solve_positive(loaded(past, loading), present))


def _prediction(stack: Tensor, channels: int, loading: float) -> Tensor:
    """The least-squares fit to the stack's last `channels` rows from the others."""
    xp, (bins, _, rows, frames) = namespace(stack), stack.shape
    size, real, imaginary = rows - channels, stack[:, 0], stack[:, 1]
    # A Hermitian product needs one real product and one symmetric one: 3/8 of a complex product.
    both, cross = real + imaginary, imaginary @ real.swapaxes(1, 2)
    products = both @ both.swapaxes(1, 2)
    covariance = (products + (1j - 1) * cross - (1j + 1) * cross.swapaxes(1, 2))[:, :size]
    taps = prediction_filter(covariance, channels, loading)
    gap, flat = xp.zeros_like(products[:, :channels, :channels]), stack.reshape(bins, -1, frames)
    parts = [xp.concatenate([own.real, gap, -own.imag, gap], 2) for own in (taps, -1j * taps)]
    return (xp.concatenate(parts, 1) @ flat).reshape(bins, 2, channels, frames)
