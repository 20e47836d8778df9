from matplotlib.figure import Figure

PANELS = (
    ("Crawl: pages a second\n(more is better)", "crawl/", "pages a second", ("Silkline", "Scrapy")),
    ("Top ten, p50: ms\n(less is better)", "top ten/", "p50", ("Silkline", "Tantivy", "PostgreSQL")),
    ("Top ten, p95: ms\n(less is better)", "top ten/", "p95", ("Silkline", "Tantivy", "PostgreSQL")),
    ("Index: MB\n(less is better)", "index MB/", None, ("Silkline", "Tantivy")),
)


def draw(figures, path):
    figure = Figure(figsize=(11, 3), layout="constrained")
    for axes, (title, prefix, key, names) in zip(figure.subplots(1, len(PANELS)), PANELS, strict=True):
        values = [figures[prefix + name][key] if key else figures[prefix + name] for name in names]
        axes.bar_label(axes.bar(names, values, color=["#0b6b63", "#9aa7a9", "#9aa7a9"]), fmt="%.3g")
        axes.set(title=title, yticks=[], ymargin=0.15)
        axes.spines[["top", "right", "left"]].set_visible(False)
    figure.savefig(path, dpi=90)
