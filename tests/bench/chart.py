"""The README's chart."""

from pathlib import Path

from .measure import Figures

GROUPS = {
    "JSON to a file": {
        "Penstock `copy`": "Penstock",
        "kcat": "kcat (no check, no sync)",
        "Kafka Connect `copy`": "Kafka Connect",
    },
    "Reshaped, to a file": {
        "Penstock `shape`": "Penstock, with Lua",
        "Python `shape`": "a Python loop",
    },
    "Into Postgres": {"Penstock `insert`": "Penstock", "psql": "psql (ready rows, no Kafka)"},
    "To an HTTP service": {"Penstock `http`": "Penstock"},
    "To Parquet files": {
        "Penstock `parquet`": "Penstock",
        "DuckDB": "DuckDB (from a file, no Kafka)",
    },
    "Into an Iceberg table": {
        "Penstock `iceberg`": "Penstock",
        "Apache's sink `iceberg`": "Kafka Connect",
    },
}


def draw(medians: dict[str, Figures], file: Path) -> None:
    highest = max(medians[name].rate for group in GROUPS.values() for name in group)
    parts = [
        '<text x="16" y="26" fill="#57606a">Records a second and peak memory, on two cores</text>'
    ]
    y = 32
    for title, group in GROUPS.items():
        y += 30
        parts.append(f'<text x="16" y="{y}" font-weight="bold">{title}</text>')
        for name, label in group.items():
            figures = medians[name]
            y += 24
            width = round(340 * figures.rate / highest)
            colour = "#0969da" if name.startswith("Penstock") else "#afb8c1"
            parts += [
                f'<text x="28" y="{y}">{label}</text>',
                f'<rect x="230" y="{y - 14}" width="{width}" height="18" rx="2" fill="{colour}"/>',
                f'<text x="{238 + width}" y="{y}">{float(f"{figures.rate:.3g}"):,.0f} · {figures.peak_mib:.0f} MiB</text>',
            ]
    file.write_text(
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 740 {y + 20}" width="740" '
        'font-family="sans-serif" font-size="13" fill="#1f2328">\n'
        '<rect width="100%" height="100%" rx="6" fill="#fff"/>\n' + "\n".join(parts) + "\n</svg>\n"
    )
