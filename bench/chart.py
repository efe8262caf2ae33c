"""Draws the speeds of a race as bars on a logarithmic scale, in SVG."""

import math

ROW, LEFT, TOP, DOUBLING = 18, 170, 46, 72


def chart(speeds: dict[str, float]) -> str:
    least = min(math.floor(math.log2(min(speeds.values()))), 0)
    most = math.ceil(math.log2(max(*speeds.values(), 2)))

    def x(speed: float) -> float:
        return round(LEFT + (math.log2(speed) - least) * DOUBLING, 1)

    width, height = x(2**most) + 40, TOP + ROW * len(speeds) + 8
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
        ' font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="{LEFT}" y="16">The fastest peer\'s time over Tensure\'s</text>',
    ]
    for tick in (2.0**power for power in range(least, most + 1)):
        colour = "black" if tick == 1 else "#ddd"
        parts.append(f'<path d="M{x(tick)} {TOP - 4}V{height - 6}" stroke="{colour}"/>')
        parts.append(f'<text x="{x(tick)}" y="{TOP - 9}" text-anchor="middle">{tick:g}</text>')
    for row, (name, speed) in enumerate(speeds.items()):
        y, (start, end) = TOP + ROW * row, sorted([x(1), x(speed)])
        colour = "#2a6f97" if speed >= 1 else "#c8553d"
        parts += [
            f'<text x="{LEFT - 8}" y="{y + 11}" text-anchor="end">{name}</text>',
            f'<rect x="{start}" y="{y}" width="{end - start:.1f}" height="13" fill="{colour}"/>',
            f'<text x="{end + 4:.1f}" y="{y + 11}">{speed:.3g}</text>',
        ]
    return "\n".join([*parts, "</svg>\n"])
