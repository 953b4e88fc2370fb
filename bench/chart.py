"""Renders docs/images/speed.svg."""

from math import sqrt

BAR_START_X = 330
MAX_BAR_WIDTH = 330
ROW_HEIGHT = 26


def render_speedup_chart(speedups: dict[str, float]) -> str:
    """Returns an SVG bar chart of speedups by workload. The scale is square-root, because they span two orders of magnitude."""
    scale = MAX_BAR_WIDTH / sqrt(max(speedups.values()))
    height = ROW_HEIGHT * len(speedups) + 40
    elements = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 720 {height}" font-family="sans-serif" font-size="13">',
        f'<rect width="720" height="{height}" fill="white"/>',
    ]
    for i, (workload, speedup) in enumerate(speedups.items()):
        y = 10 + i * ROW_HEIGHT
        elements += [
            f'<text x="{BAR_START_X - 8}" y="{y + 14}" text-anchor="end">{workload.replace("`", "")}</text>',
            f'<rect x="{BAR_START_X}" y="{y}" width="{scale * sqrt(speedup):.0f}" height="19" fill="#3b76af"/>',
            f'<text x="{BAR_START_X + scale * sqrt(max(1, speedup)) + 6:.0f}" y="{y + 14}">{speedup:.1f}x</text>',
        ]
    peer_x = BAR_START_X + scale
    elements += [
        f'<path d="M{peer_x:.0f} 4V{height - 28}" stroke="black" stroke-dasharray="3"/>',
        f'<text x="{peer_x:.0f}" y="{height - 12}" text-anchor="middle">the Python peer (square-root scale)</text></svg>\n',
    ]
    return "\n".join(elements)
