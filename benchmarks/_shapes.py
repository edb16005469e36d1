"""Two rings, a sine band and two blobs in the unit square, under uniform noise."""

import numpy as np

N_SHAPES = 5


def noisy_shapes(n_samples, seed, noise=0.1):
    """Shuffled points, and the shape of each; noise is -1."""
    rng = np.random.default_rng(seed)
    size = int(n_samples * (1 - noise) / N_SHAPES)

    def ring(inner, outer):
        angles = rng.uniform(0, 2 * np.pi, size)
        radii = np.sqrt(rng.uniform(inner**2, outer**2, size))
        return np.column_stack([0.72 + radii * np.cos(angles), 0.68 + radii * np.sin(angles)])

    across = rng.uniform(0.08, 0.92, size)
    wave = 0.18 + 0.08 * np.sin(15 * across) + rng.uniform(-0.03, 0.03, size)
    parts = [
        ring(0.07, 0.11),
        ring(0.19, 0.23),
        np.column_stack([across, wave]),
        rng.normal([0.2, 0.8], 0.04, (size, 2)),
        rng.normal([0.22, 0.52], 0.04, (size, 2)),
        rng.random((n_samples - N_SHAPES * size, 2)),
    ]
    labels = np.repeat([*range(N_SHAPES), -1], [len(part) for part in parts])
    order = rng.permutation(n_samples)
    return np.vstack(parts)[order], labels[order]
