"""Prints the table in main.rs, by convolving the chain's density on a grid."""

import numpy as np
from numpy.typing import NDArray

DIMS = (2, 10, 50, 100, 200, 400, 800, 5000)
SIZE = 1 << 20
# Tilting by exp(-TILT * y) moves the sum's bulk near zero, where the FFT is accurate.
TILT = 0.11


def tails(points: int) -> NDArray[np.float64]:
    """For each d, P(the last row is active) and E ReLU(<a_d, X>)^2 / epsilon^2."""
    grid = np.arange(-points, points + 1)
    step = 10 / points
    y = grid * step
    kernel = np.exp(-0.5 * (y[:, None] - np.maximum(y, 0) / 4) ** 2)
    mass = np.exp(-0.5 * y**2)
    for _ in range(40):
        mass = kernel @ mass
        mass /= mass.sum()

    tilted = np.zeros(SIZE)
    tilted[grid] = mass * np.exp(-TILT * y)
    total = tilted.sum()
    spectrum = np.fft.rfft(tilted / total)
    below = np.arange(0, -SIZE // 2, -1)
    depth = -below * step
    rows = []
    for count in (dim - 1 for dim in DIMS):
        tail = np.fft.irfft(spectrum**count)[below]
        tail *= total**count * np.exp(-TILT * depth)
        rows.append((tail.sum() - tail[0] / 2, tail @ depth**2 / count))
    return np.array(rows)


if __name__ == "__main__":
    # The ReLU's corner leaves an error in step squared, which two grids cancel.
    table = (4 * tails(2000) - tails(1000)) / 3
    for dim, (probability, signal) in zip(DIMS, table, strict=True):
        print(f"({dim}, {probability:.7e}, {signal:.7e}),")
