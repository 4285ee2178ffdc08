"""Robust Gauss-Newton alignment of a modelled patch with a window of the frame."""

import numpy as np

from tracker.compiling import compiled_with

# What is solved for: x, y, turn and growth in the patch's own frame, then brightness and blur.
_UNKNOWNS = 6
_PRIOR = np.array([5.0, 5.0, 0.15, 0.04, 0.1, 0.5]) ** -2
_CORRELATED = 10.0  # smoothed pixels that add up to one independent sample
_MOST_ROUNDS = 8
_PRODUCTS = 3 + 3 * (2 + _UNKNOWNS)  # where a row's products of slopes start


@compiled_with(fastmath=True)
def linearise(cutout: np.ndarray, clear: np.ndarray, behind: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """One row per pixel that matters: x, y, variance, then per colour the model, the backdrop and each slope."""
    height, width = clear.shape
    rows = np.empty((height * width, _PRODUCTS + _UNKNOWNS**2), np.float32)
    count = 0
    for y in range(1, height - 1):
        for x in range(1, width - 1):
            left, right, above, below = clear[y, x - 1], clear[y, x + 1], clear[y - 1, x], clear[y + 1, x]
            if min(left, right, above, below) > 0.85:
                continue
            row, u, v = rows[count], x - (width - 1) / 2, y - (height - 1) / 2
            count += 1
            row[0], row[1], row[2] = u, v, variance[y, x]
            for c in range(3):
                # The backdrop does not move with the target, so its own slopes are left out.
                back = behind[y, x, c]
                here = cutout[y, x, c] + clear[y, x] * back
                west, east = cutout[y, x - 1, c] + left * back, cutout[y, x + 1, c] + right * back
                north, south = cutout[y - 1, x, c] + above * back, cutout[y + 1, x, c] + below * back
                across, down, at = (east - west) / 2, (south - north) / 2, 3 + c * (2 + _UNKNOWNS)
                row[at], row[at + 1], row[at + 2], row[at + 3] = here, back, -across, -down
                row[at + 4], row[at + 5] = across * v - down * u, -across * u - down * v
                row[at + 6], row[at + 7] = cutout[y, x, c], west + east + north + south - 4 * here
            for i in range(_UNKNOWNS):
                for j in range(_UNKNOWNS):
                    row[_PRODUCTS + i * _UNKNOWNS + j] = (
                        row[5 + i] * row[5 + j] + row[13 + i] * row[13 + j] + row[21 + i] * row[21 + j]
                    )
    return rows[:count]


@compiled_with(fastmath=True)
def _solve(matrix: np.ndarray, vector: np.ndarray) -> tuple[float, float]:
    """Solve in place, and return the variances of the first two unknowns. `matrix` is positive definite."""
    for pivot in range(_UNKNOWNS):
        inverse = 1 / matrix[pivot, pivot]
        matrix[pivot, pivot] = 1
        vector[pivot] *= inverse
        for column in range(_UNKNOWNS):
            matrix[pivot, column] *= inverse
        for row in range(_UNKNOWNS):
            if row != pivot:
                factor = matrix[row, pivot]
                matrix[row, pivot] = 0
                vector[row] -= factor * vector[pivot]
                for column in range(_UNKNOWNS):
                    matrix[row, column] -= factor * matrix[pivot, column]
    return matrix[0, 0], matrix[1, 1]


@compiled_with(fastmath=True)
def align(window: np.ndarray, rows: np.ndarray, pose: np.ndarray) -> tuple[float, float]:
    """Improve `pose` in place: x and y in the window, angle, scale, extra brightness, extra blur.

    Returns the share of the target's contrast that is left unexplained, and one sigma of x and y.
    """
    normal = np.empty((_UNKNOWNS, _UNKNOWNS))
    residual, moved = np.empty(3, np.float32), np.zeros(_UNKNOWNS)
    limit_x, limit_y = window.shape[1] - 1.001, window.shape[0] - 1.001
    typical, misfit, noise = 1e4, 1.0, 1.0
    for _ in range(_MOST_ROUNDS):
        products, change = np.zeros(_UNKNOWNS**2, np.float32), np.zeros(_UNKNOWNS)
        cos, sin = pose[3] * np.cos(pose[2]), pose[3] * np.sin(pose[2])
        unexplained, contrast, scatter, counted = 0.0, 1e-6, 0.0, 1e-6
        for n in range(len(rows)):
            row = rows[n]
            x = min(max(pose[0] + cos * row[0] - sin * row[1], 0.0), limit_x)
            y = min(max(pose[1] + sin * row[0] + cos * row[1], 0.0), limit_y)
            column, line = int(x), int(y)
            fx, fy = x - column, y - line
            square, signal = 0.0, 0.0
            for c in range(3):
                top = window[line, column, c] * (1 - fx) + window[line, column + 1, c] * fx
                bottom = window[line + 1, column, c] * (1 - fx) + window[line + 1, column + 1, c] * fx
                at = 3 + c * (2 + _UNKNOWNS)
                model = row[at] + pose[4] * row[at + 6] + pose[5] * row[at + 7]
                residual[c] = top + fy * (bottom - top) - model
                square += residual[c] ** 2
                signal += (model - row[at + 1]) ** 2
            trust = 1 / (1 + square / (3 * typical * row[2]))  # Cauchy: what covers the target counts for little
            weight = trust / row[2]
            unexplained += square / row[2]
            contrast += signal / row[2]
            scatter += weight * square
            counted += trust
            for i in range(_UNKNOWNS):
                change[i] += weight * (row[5 + i] * residual[0] + row[13 + i] * residual[1] + row[21 + i] * residual[2])
            for i in range(_UNKNOWNS**2):
                products[i] += np.float32(weight) * row[_PRODUCTS + i]
        for i in range(_UNKNOWNS**2):
            normal[i // _UNKNOWNS, i % _UNKNOWNS] = products[i]
        misfit, typical = unexplained / contrast if len(rows) else 1.0, max(scatter / counted, 0.3)
        moved[4], moved[5] = pose[4], pose[5]
        for i in range(_UNKNOWNS):
            stiffness = _PRIOR[i] * typical * _CORRELATED
            normal[i, i] += stiffness
            change[i] -= stiffness * moved[i]
        across, down = _solve(normal, change)
        noise = np.sqrt((across + down) / 2 * typical * _CORRELATED) * pose[3]
        for i in range(4):
            moved[i] += change[i]
        pose[0] += cos * change[0] - sin * change[1]
        pose[1] += sin * change[0] + cos * change[1]
        pose[2] += change[2]
        pose[3] *= np.exp(min(max(change[3], -0.2), 0.2))
        pose[4] = min(max(pose[4] + change[4], -0.6), 1.5)
        pose[5] = min(max(pose[5] + change[5], -0.7), 1.5)
        if abs(change[0]) + abs(change[1]) + 10 * (abs(change[2]) + abs(change[3])) < 0.03:
            break
    return misfit, noise
